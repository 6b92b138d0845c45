"""Serving the app with gunicorn and gevent, so that hundreds of waiting polls cost a process next to nothing."""

import gc
from typing import Any

from gunicorn.app.base import BaseApplication

from papergrain_backend import logs
from papergrain_backend.allocator import keep_freed_memory
from papergrain_backend.settings import GatewaySettings

from .app import create_app

DRAIN_SECONDS = 10


def serve(settings: GatewaySettings, host: str, port: int, processes: int) -> None:
    """Call `gevent.monkey.patch_all` first, before anything imports `ssl`."""
    logs.start()
    keep_freed_memory()

    class Server(BaseApplication):  # type: ignore[misc]
        def load_config(self) -> None:
            options = {
                "bind": f"[{host}]:{port}" if ":" in host else f"{host}:{port}",
                "workers": processes,
                "worker_class": "gevent",
                "worker_connections": 4000,
                "keepalive": 75,
                "graceful_timeout": DRAIN_SECONDS,
                "limit_request_line": 8190,
                "loglevel": "warning",
                "control_socket_disable": True,
            }
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            app = create_app(settings)
            gc.freeze()  # so that collections pass over the loaded modules
            return app

    Server().run()
