from grainqc.celery import app
from grainqc.jobs.broker import prune_broker
from grainqc.jobs.sweep import sweep


@app.task(name="jobs.sweep")
def sweep_jobs() -> None:
    sweep()
    prune_broker()
