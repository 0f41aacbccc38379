"""The Django project: settings, the Celery app, commands, the REST API and the pages."""

from console.celery import app as celery_app

__all__ = ["celery_app"]
