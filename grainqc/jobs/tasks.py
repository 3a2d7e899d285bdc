from grainqc.celery import app
from grainqc.jobs.broker import prune_broker
from grainqc.jobs.mail import deliver
from grainqc.jobs.running import job_task
from grainqc.jobs.sweep import sweep

deliver_mail = job_task("jobs.mail")(deliver)


@app.task(name="jobs.sweep")
def sweep_jobs() -> None:
    sweep()
    prune_broker()
