"""What the gateway shows to a browser: the web app and the API's docs page. Nothing comes from another host."""

from functools import cache
from importlib.resources import files
from typing import Any

from flask import Flask, Response, send_from_directory

from .openapi import document
from .routing import Router

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; "
    "font-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def add_pages(app: Flask, routers: list[Router]) -> set[str]:
    """Returns the names of the endpoints, which need no key."""

    def home() -> Response:
        return app.send_static_file("index.html")

    def docs() -> Response:
        return app.send_static_file("docs/index.html")

    def swagger(name: str) -> Response:
        return send_from_directory(str(files("flask_swagger_ui") / "dist"), name)

    @cache
    def openapi() -> dict[str, Any]:
        return document(routers)

    views: dict[str, Any] = {"/": home, "/docs": docs, "/docs/<name>": swagger, "/openapi.json": openapi}
    for path, view in views.items():
        app.add_url_rule(path, view_func=view)
    return {"static", *(view.__name__ for view in views.values())}
