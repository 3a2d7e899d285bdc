import io
from datetime import datetime

import pytest
from openpyxl import load_workbook

from grainqc.celery import app
from grainqc.reports.models import ReportSchedule
from grainqc.samples.models import Lab
from tests.support.live import free_port

SCHEDULES = "/api/report-schedules/"


@pytest.fixture
def beat(monkeypatch, work):
    """`beat(moment)` does what the scheduler and the workers would, with the clock at that moment."""
    app.loader.import_default_modules()

    def fire(moment):
        monkeypatch.setattr("django.utils.timezone.now", lambda: datetime.fromisoformat(moment))
        app.tasks[app.conf.beat_schedule["reports"]["task"]].run()
        work()

    return fire


@pytest.fixture
def schedule(season, manager):
    def add(**fields):
        made = manager.send(SCHEDULES, {"name": "Board", "recipients": "a@lab.test"} | fields)
        ReportSchedule.objects.update(running_since=datetime.fromisoformat("2025-03-12T12:00Z"))
        return f"{SCHEDULES}{made['id']}/"

    return add


def history(manager):
    return [(sent["first"], sent["status"]) for sent in manager.read("/api/sent-reports/")["results"]]


def test_the_month_is_mailed_once_at_six_in_the_lab(season, schedule, beat, mailbox, manager):
    Lab.objects.update(site_address="http://lab-pc:8000")
    sample = season.sign_after(season.test(season.arrive("2025-03-31T21:30Z", "<b> & Żółć"), moisture=16))
    season.arrive("2025-03-31T22:30Z", "<b> & Żółć")
    season.arrive("2025-03-10T09:00Z", "Another farm")
    schedule(recipients="a@lab.test;\nb@lab.test, a@lab.test", supplier=sample.lot.supplier_id)
    beat("2025-04-01T03:59Z")
    assert not mailbox.messages
    beat("2025-04-01T04:00Z")
    beat("2025-04-01T04:00Z")

    assert [message["To"] for message in mailbox.messages] == ["a@lab.test", "b@lab.test"]
    message = mailbox.messages[0]
    assert message["Subject"] == "Board: Management report, 2025-03-01 to 2025-03-31"
    body = message.get_body().get_content()
    for words in (
        "<b> & Żółć",
        "Delivered: 25.00 t",
        "Deducted: 0.30 t",
        "http://lab-pc:8000/reports/?first=2025-03-01&",
    ):
        assert words in body
    pdf, workbook = (part.get_content() for part in message.iter_attachments())
    assert list(load_workbook(io.BytesIO(workbook))["Outcomes"].values)[-1] == ("All lots", 1, 0, 25, 24.7)
    (sent,) = manager.read("/api/sent-reports/")["results"]
    assert [manager.get(url).getvalue() for url in sorted(sent["files"])] == [pdf, workbook]
    assert ">PDF</a>" in manager.page("/sent-reports/")


def test_weeks_missed_while_the_lab_was_down_are_each_sent(schedule, beat, mailbox, manager):
    url = schedule(frequency="weekly")
    beat("2025-04-02T12:00Z")
    assert history(manager) == [("2025-03-24", "sent"), ("2025-03-17", "sent"), ("2025-03-10", "sent")]
    assert len(mailbox.messages) == 3
    assert manager.read(url)["next_due"] == "2025-04-07T06:00:00+02:00"


def test_a_pause_leaves_no_backlog(schedule, beat, manager):
    url = schedule(frequency="weekly")
    manager.send(url, {"archived": True}, "patch")
    beat("2025-04-02T12:00Z")
    manager.send(url, {"archived": False}, "patch")
    beat("2025-04-07T12:00Z")
    assert history(manager) == [("2025-03-31", "unsent")]


def test_without_a_mail_server_the_page_says_so_and_keeps_the_files(schedule, manager, work):
    url = schedule()
    manager.send(f"{url}send/")
    work()
    page = manager.page(url.removeprefix("/api"))
    for words in ("This lab has no mail server", "Not sent", ">XLSX</a>"):
        assert words in page


def test_a_failure_is_shown_and_can_be_tried_again(schedule, beat, mailbox, settings, manager, work):
    url = schedule()
    settings.EMAIL_PORT = free_port()
    beat("2025-04-01T12:00Z")
    assert "The mail server did not accept the message" in manager.page(url.removeprefix("/api"))
    settings.EMAIL_PORT = mailbox.port
    manager.send(f"/api/jobs/{manager.read('/api/sent-reports/')['results'][0]['job']}/retry/")
    work()
    assert (history(manager), len(mailbox.messages)) == ([("2025-03-01", "sent")], 1)


@pytest.mark.parametrize("recipients", ["a@lab.test, the boss", ",", ""])
def test_recipients_must_be_addresses(manager, recipients):
    assert "recipients" in manager.send(SCHEDULES, {"name": "Board", "recipients": recipients}, expect=400)


def test_only_managers_see_or_send_scheduled_reports(schedule, technician):
    url = schedule()
    technician.send(f"{url}send/", expect=403)
    for path in (url, url.removeprefix("/api"), "/sent-reports/", "/api/sent-reports/"):
        assert technician.get(path).status_code == 403
