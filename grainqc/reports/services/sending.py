"""Send scheduled reports, and suppliers' statements, by e-mail.

Which reports are still due is read from the `SentReport` table, not remembered by the scheduler.
"""

from collections.abc import Iterator
from datetime import datetime, time

from django.conf import settings
from django.db import transaction
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.accounts.models import User
from grainqc.common.errors import ConflictError
from grainqc.common.storage import store_bytes
from grainqc.jobs.models import Task
from grainqc.jobs.services.mail import mail_addresses
from grainqc.jobs.services.queueing import enqueue
from grainqc.jobs.services.worker import JobRun
from grainqc.reports.models import ReportSchedule, SentReport
from grainqc.reports.pdf.statement import statement_pdf
from grainqc.reports.periods import DAY, Period, previous_period
from grainqc.reports.selectors.report import build_report, export_report
from grainqc.reports.selectors.selection import REPORT_FILTER_FIELDS, ReportSelection
from grainqc.reports.selectors.statement import Statement
from grainqc.samples.models import Lab

SEND_TIME = time(6)


def queue_due_reports() -> None:
    with timezone.override(Lab.current().time_zone):
        for schedule in ReportSchedule.objects.filter(archived=False):
            for period in _unsent_periods(schedule):
                if _due_at(period) > timezone.now():
                    break
                with transaction.atomic():
                    sent, new = SentReport.objects.get_or_create(
                        schedule=schedule, first=period.first, last=period.last, requested_by=None
                    )
                    if new:
                        _queue_report(sent)


@transaction.atomic
def send_report_now(schedule: ReportSchedule, by: User) -> SentReport:
    """Queue an extra report on the last whole week or month."""
    period = previous_period(schedule.unit, timezone.localdate())
    return _queue_report(schedule.reports.create(first=period.first, last=period.last, requested_by=by))


def next_report_due_at(schedule: ReportSchedule) -> datetime | None:
    return None if schedule.archived else _due_at(next(_unsent_periods(schedule)))


def _due_at(period: Period) -> datetime:
    return datetime.combine(period.last + DAY, SEND_TIME, timezone.get_current_timezone())


def build_and_mail_report(run: JobRun) -> None:
    """Run the job of one `SentReport`: store its PDF and workbook, and queue the e-mail."""
    sent: SentReport = run.job.subject
    lab = Lab.current()
    schedule = sent.schedule
    filters = {name: value for name in REPORT_FILTER_FIELDS if (value := getattr(schedule, name))}
    with timezone.override(lab.time_zone):
        report = build_report(ReportSelection(sent.period, lab.simulated, filters))
        files = (export_report(report, kind) for kind in ("pdf", "xlsx"))
        sent.files = {name: store_bytes(content) for name, content in files}
    link = lab.site_url and lab.site_url + reverse("report", query=report.selection.query)
    body = render_to_string(
        "reports/mail.txt", {"report": report, "lab": lab, "schedule": schedule, "link": link}
    )
    with run.commit():
        mailing = mail_addresses(schedule.addresses, f"{schedule}: {report.title}", body, sent.files)
        sent.job, sent.mailed = mailing or run.job, bool(mailing)
        sent.recipients = ", ".join(schedule.addresses)
        sent.save()


def send_statement(statement: Statement) -> None:
    """Queue an e-mail to the supplier, with the statement as a PDF."""
    lab, supplier = Lab.current(), statement.supplier
    if not supplier.email:
        raise ConflictError(_("%s has no e-mail address. Edit the supplier and add one.") % supplier)
    if not settings.EMAIL_URL:
        raise ConflictError(_("This lab has no mail server. Download the statement and send it yourself."))
    body = render_to_string("reports/statement_mail.txt", {"statement": statement, "lab": lab})
    files = {statement.file_name: store_bytes(statement_pdf(statement))}
    mail_addresses([supplier.email], f"{lab.name}: {statement.title}, {supplier}", body, files)


def _unsent_periods(schedule: ReportSchedule) -> Iterator[Period]:
    """Yield, without end, each period that has not been sent and falls due after `running_since`."""
    done = set(schedule.reports.filter(requested_by=None).values_list("first", "last"))
    period = previous_period(schedule.unit, timezone.localdate(schedule.running_since))
    while True:
        if _due_at(period) > schedule.running_since and (period.first, period.last) not in done:
            yield period
        period = schedule.unit(period.last + DAY)


def _queue_report(sent: SentReport) -> SentReport:
    sent.job = enqueue(Task.SEND_REPORT, sent.pk, _("Report “%s”") % sent, sent.requested_by)
    sent.save()
    return sent
