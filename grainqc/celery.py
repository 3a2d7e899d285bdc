"""The Celery application. The broker only wakes a worker; the job row is the truth."""

import os

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "grainqc.settings")

SWEEP_EVERY_S = 15

if not settings.REDIS_URL:
    from kombu.transport.sqlalchemy import Transport

    # As a transport option this would be handed to SQLAlchemy, which refuses it.
    Transport.polling_interval = 0.05

app = Celery("grainqc")
app.conf.update(
    broker_url=settings.REDIS_URL or f"sqla+sqlite:///{settings.BROKER_FILE}",
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    task_default_queue="analysis",
    task_ignore_result=True,
    task_publish_retry=False,  # nobody waits for a broker that is down: the sweep sends again
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    beat_schedule_filename=str(settings.HOME / "beat-schedule"),
    beat_schedule={
        "sweep": {"task": "jobs.sweep", "schedule": SWEEP_EVERY_S, "options": {"expires": SWEEP_EVERY_S}},
    },
)
app.autodiscover_tasks()
