"""The Celery application. A message only wakes a worker; a job's state is in its database row."""

import os
import sys

from celery import Celery
from django.conf import settings

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "grainqc.settings")

# A request that queues a job must not wait long for a Redis that is down or frozen.
SHORT_TIMEOUTS = {"max_retries": 0, "socket_connect_timeout": 1, "socket_timeout": 2}
# The sweep replaces lost messages, and a worker whose acknowledgement times out would stop consuming.
NO_ACKNOWLEDGEMENTS = {"ack_emulation": False}

search_path = list(sys.path)
app = Celery("grainqc")
# Celery puts the working folder first, where any script of the user's could shadow a library.
sys.path[:] = search_path
app.conf.update(
    broker_url=settings.REDIS_URL or "localhost",  # Kombu warns of a broker with no host
    broker_transport=None if settings.REDIS_URL else "grainqc.broker:Transport",
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_transport_options=SHORT_TIMEOUTS | NO_ACKNOWLEDGEMENTS if settings.REDIS_URL else {},
    task_default_queue="analysis",
    task_ignore_result=True,
    task_publish_retry=False,  # nobody waits for a broker that is down: the sweep sends again
    worker_prefetch_multiplier=1,
    worker_proc_alive_timeout=600,  # a new process warms up, which the first time means compiling
    worker_cancel_long_running_tasks_on_connection_loss=False,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_redirect_stdouts=False,
    beat_schedule_filename=str(settings.HOME / "beat-schedule"),
    beat_schedule={
        "worklist": {
            "task": "certificates.catch_up",
            "schedule": 20,
            "options": {"expires": 20, "queue": "training"},
        },
        "results table": {
            "task": "results_table.catch_up",
            "schedule": 20,
            "options": {"expires": 20, "queue": "training"},
        },
        "fire schedules": {"task": "calibrations.fire_schedules", "schedule": 10, "options": {"expires": 10}},
        "first models": {
            "task": "calibrations.train_first",
            "schedule": 60,
            "options": {"expires": 60, "queue": "training"},
        },
        "monitor": {"task": "results.monitor", "schedule": 10, "options": {"expires": 10}},
        "mend files": {"task": "workbench.mend_files", "schedule": 10, "options": {"expires": 10}},
        "reports": {"task": "reports.queue_due", "schedule": 60, "options": {"expires": 60}},
    },
)
app.autodiscover_tasks()
