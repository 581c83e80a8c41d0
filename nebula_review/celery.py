import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "nebula_review.settings")

app = Celery("nebula_review")
app.config_from_object("django.conf:settings", namespace="CELERY")
# Celery's Django fix-up reads this under its full name. Without it, every task reconnects to the database.
app.conf.update(CELERY_DB_REUSE_MAX=1000)
app.autodiscover_tasks()
# The current app is thread-local, and requests are served by threads.
app.set_default()
