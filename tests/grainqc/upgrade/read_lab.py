"""Print, as JSON, what the lab in GRAINQC_HOME holds and answers: `python read_lab.py QUESTIONS.json`.

A release runs this to write its fixture, and the test runs it on today's code. It therefore imports nothing
from GrainQC, and uses only names that are kept: tables, columns, URLs and task names.
"""

import csv
import hashlib
import io
import json
import os
import sys
from datetime import datetime
from pathlib import Path
from unittest.mock import patch

import django
from celery.app.utils import find_app
from django.apps import apps
from django.conf import settings
from django.db import connection
from django.test import Client


def read_lab(questions):
    api = Client(headers={"host": "localhost", "authorization": f"Token {questions['token']}"})
    found = {"records": records(), "files": stored_files()}
    found["api"] = {url: answer(api, url) for url in questions["api"]}
    browser = Client(headers={"host": "localhost"})
    browser.post(questions["login_page"], questions["login"])
    found["downloads"] = {url: digest(browser.get(url)) for url in questions["downloads"]}
    found["pages"] = {url: browser.get(url).status_code for url in questions["pages"]}
    found["work"] = finish_jobs(api, questions["waiting_samples"])
    found["next_id"] = api.post("/api/suppliers/", {"name": "New supplier"}, "application/json").json()["id"]
    return found


def records():
    """Every row of every table, by primary key."""
    tables, existing = {}, connection.introspection.table_names()
    for model in apps.get_models(include_auto_created=True):
        if model._meta.db_table in existing:
            fields = model._meta.concrete_fields
            rows = model._base_manager.values(*(field.attname for field in fields))
            tables[model._meta.db_table] = {
                row[model._meta.pk.attname]: {field.column: row[field.attname] for field in fields}
                for row in rows
            }
    return tables


def stored_files():
    paths = settings.HOME.glob("files/*/*")
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in paths}


def answer(client, url):
    """JSON with its pages joined, or a CSV's columns by heading."""
    response = client.get(url)
    if response.status_code != 200:
        return f"HTTP {response.status_code}"
    if "csv" in response["Content-Type"]:
        columns = zip(*csv.reader(io.StringIO(response.getvalue().decode("utf-8-sig"))), strict=True)
        return {heading: [number_or_text(cell) for cell in cells] for heading, *cells in columns}
    body = response.json()
    if isinstance(body, dict) and {"next", "results"} <= body.keys():
        return body["results"] + (answer(client, body["next"]) if body["next"] else [])
    return body


def number_or_text(cell):
    try:
        return float(cell)
    except ValueError:
        return cell


def digest(response):
    if response.status_code != 200:
        return f"HTTP {response.status_code}"
    return hashlib.sha256(response.getvalue()).hexdigest()


def finish_jobs(client, samples):
    """Run the queued jobs as a worker does. Returns how each ended, and the samples' new predictions."""
    app = find_app("grainqc")
    app.loader.import_default_modules()
    queued = apps.get_model("jobs", "Job").objects.filter(status="queued").order_by("id")
    ids = list(queued.values_list("id", flat=True))
    for queue in list(queued.values_list("queue", flat=True)):
        app.tasks["jobs.work"](queue)
    jobs = {pk: answer(client, f"/api/jobs/{pk}/") for pk in ids}
    return {
        "jobs": {pk: {"status": job["status"], "error": job["error"]} for pk, job in jobs.items()},
        "predictions": {pk: predictions(client, pk) for pk in samples},
    }


def predictions(client, sample):
    made = answer(client, f"/api/samples/{sample}/predictions/")
    for prediction in made:
        prediction["explanation"] = answer(client, f"/api/predictions/{prediction.pop('id')}/explanation/")
    return {"made": made, "contamination": answer(client, f"/api/samples/{sample}/contamination/")}


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "grainqc.settings"
    django.setup()
    asked = json.loads(Path(sys.argv[1]).read_text())
    # Ages, due dates and report periods depend on the day.
    with patch("django.utils.timezone.now", lambda: datetime.fromisoformat(asked["now"])):
        print(json.dumps(read_lab(asked), default=str))
