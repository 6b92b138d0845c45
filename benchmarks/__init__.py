"""Measurements of speed and quality. Each module runs as `python -m benchmarks.NAME`."""
