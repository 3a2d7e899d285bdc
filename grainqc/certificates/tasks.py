from grainqc.celery import app
from grainqc.certificates.worklist import catch_up


@app.task(name="certificates.catch_up")
def catch_up_on_lots() -> None:
    catch_up(seconds=15)
