"""E-mail is sent by a job, so a mail server that is down fails only that job, which can be retried."""

import smtplib
from collections.abc import Iterable, Mapping

from django.conf import settings
from django.core.mail import EmailMessage
from django.db import transaction
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.common.roles import Role
from grainqc.common.storage import stored_path
from grainqc.jobs.models import Job, Letter, Task
from grainqc.jobs.services.queueing import enqueue
from grainqc.jobs.services.worker import JobRun


def mail_addresses(
    addresses: list[str], subject: str, body: str, attachments: Mapping[str, str] | None = None
) -> Job | None:
    """Queue a plain-text message to each address. `attachments` maps file names to hashes in the store.

    Return the job, or None if the lab has no mail server or there is no address.
    """
    if not (settings.EMAIL_URL and addresses):
        return None
    subject = " ".join(subject.split())  # a line break in somebody's name would start a new header
    with transaction.atomic():
        letter = Letter.objects.create(
            addresses=addresses, subject=subject, body=body, attachments=dict(attachments or {})
        )
        return enqueue(Task.MAIL, letter.pk, _("E-mail “%s”") % subject, None)


def mail_users(people: Iterable[User], subject: str, body: str) -> Job | None:
    """Queue a message to each of `people` who is active and has an address."""
    addresses = {person.email for person in people if person.email and person.is_active}
    return mail_addresses(sorted(addresses), subject, body)


def mail_managers(subject: str, body: str) -> Job | None:
    """Queue a message to every manager and administrator."""
    return mail_users(User.objects.filter(role__in=(Role.MANAGER, Role.ADMINISTRATOR)), subject, body)


def run_mail_job(run: JobRun) -> None:
    """Do an e-mail job: send its `Letter`, then delete it."""
    letter: Letter = run.job.subject
    if not settings.EMAIL_URL:
        raise BadInputError(
            _("The e-mail was not sent. Ask your administrator to set EMAIL_URL for the workers.")
        )
    try:
        _send_letter(letter)
    except OSError as error:  # smtplib's errors are of this kind too
        raise BadInputError(
            _("The mail server did not accept the message (%s). Try again later.") % error
        ) from error
    if letter.addresses:
        raise BadInputError(_("The mail server refused %s. Check the address.") % ", ".join(letter.addresses))
    with run.commit():
        letter.delete()  # it may hold a link that sets a password


def _send_letter(letter: Letter) -> None:
    """Send to each address and remove it from the letter, so that a retry writes only to the rest."""
    files = [(name, stored_path(sha256).read_bytes()) for name, sha256 in letter.attachments.items()]
    for address in list(letter.addresses):
        message = EmailMessage(letter.subject, letter.body, to=[address])
        for name, content in files:
            message.attach(name, content)
        try:
            message.send()  # on a connection of its own, since a server may hang up after a refusal
        except (smtplib.SMTPRecipientsRefused, smtplib.SMTPDataError):
            continue
        letter.addresses.remove(address)
        letter.save(update_fields=["addresses"])
