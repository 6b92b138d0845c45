"""The HTTP API and the web app. It never decodes an image."""
