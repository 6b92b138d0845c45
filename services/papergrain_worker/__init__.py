"""Celery workers, which run jobs by calling the library."""
