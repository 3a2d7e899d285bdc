from grainqc.celery import app
from grainqc.results_table.services import catch_up


@app.task(name="results_table.catch_up")
def catch_up_task() -> None:
    catch_up(seconds=15)
