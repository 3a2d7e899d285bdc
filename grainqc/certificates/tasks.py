from grainqc.celery import app
from grainqc.certificates.services.lots import refresh_worklist


@app.task(name="certificates.catch_up")
def refresh_worklist_task() -> None:
    refresh_worklist(seconds=15)
