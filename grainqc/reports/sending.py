"""Reports by e-mail. The table of sent reports, not the scheduler's memory, says what is still owed."""

from collections.abc import Iterator
from datetime import datetime, time

from django.db import transaction
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.accounts.models import User
from grainqc.common.store import keep_bytes
from grainqc.jobs.mail import mail_addresses
from grainqc.jobs.running import Run
from grainqc.jobs.services import enqueue
from grainqc.reports.files import FILES
from grainqc.reports.models import ReportSchedule, SentReport
from grainqc.reports.periods import DAY, Period, before
from grainqc.reports.report import report_on
from grainqc.reports.selection import FILTERS, Selection
from grainqc.samples.models import Lab

SENT_AT = time(6)


def queue_due_reports() -> None:
    with timezone.override(Lab.current().time_zone):
        for schedule in ReportSchedule.objects.filter(archived=False):
            for period in _owed(schedule):
                if due_at(period) > timezone.now():
                    break
                with transaction.atomic():
                    sent, new = SentReport.objects.get_or_create(
                        schedule=schedule, first=period.first, last=period.last, requested_by=None
                    )
                    if new:
                        _queue(sent)


@transaction.atomic
def send_now(schedule: ReportSchedule, by: User) -> SentReport:
    """Queue an extra report on the last whole week or month."""
    period = before(schedule.unit, timezone.localdate())
    return _queue(schedule.reports.create(first=period.first, last=period.last, requested_by=by))


def next_due(schedule: ReportSchedule) -> datetime | None:
    return None if schedule.archived else due_at(next(_owed(schedule)))


def due_at(period: Period) -> datetime:
    return datetime.combine(period.last + DAY, SENT_AT, timezone.get_current_timezone())


def make_and_mail(run: Run) -> None:
    """Run the job of one `SentReport`: store its PDF and workbook, and queue the e-mail."""
    sent, lab = SentReport.objects.get(pk=run.job.subject_id), Lab.current()
    schedule = sent.schedule
    filters = {name: value for name in FILTERS if (value := getattr(schedule, name))}
    with timezone.override(lab.time_zone):
        report = report_on(Selection(sent.period, lab.simulated, filters))
        sent.files = {report.file_name(kind): keep_bytes(make(report)) for kind, make in FILES.items()}
    link = lab.site_url and lab.site_url + reverse("report", query=report.selection.query)
    body = render_to_string(
        "reports/mail.txt", {"report": report, "lab": lab, "schedule": schedule, "link": link}
    )
    with run.commit():
        mailing = mail_addresses(schedule.addresses, f"{schedule}: {report.title}", body, sent.files)
        sent.job, sent.mailed = mailing or run.job, bool(mailing)
        sent.recipients = ", ".join(schedule.addresses)
        sent.save()


def _owed(schedule: ReportSchedule) -> Iterator[Period]:
    """Yield, without end, each period that has not been sent and falls due after `running_since`."""
    done = set(schedule.reports.filter(requested_by=None).values_list("first", "last"))
    period = before(schedule.unit, timezone.localdate(schedule.running_since))
    while True:
        if due_at(period) > schedule.running_since and (period.first, period.last) not in done:
            yield period
        period = schedule.unit(period.last + DAY)


def _queue(sent: SentReport) -> SentReport:
    sent.job = enqueue("reports.send", sent.pk, _("Report “%s”") % sent, sent.requested_by)
    sent.save()
    return sent
