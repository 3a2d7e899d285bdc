import environ
import pytest

from grainqc.accounts.models import User
from grainqc.calibrations.services.registry import notify_managers
from grainqc.jobs.models import Job, Letter
from grainqc.jobs.services.mail import mail_managers
from tests.support.live import free_port
from tests.support.mail import accepting_only, mail_server, self_signed


@pytest.fixture(autouse=True)
def staff(db):
    for name, role in (("a", "manager"), ("b", "administrator"), ("c", "technician")):
        User.objects.create(username=name, role=role, email=f"{name}@lab.test")
    User.objects.create(username="left", role="manager", email="left@lab.test", archived=True)


def test_without_a_server_nothing_is_queued():
    assert mail_managers("Alarm", "Look.") is None
    assert not Job.objects.exists()


def test_a_name_cannot_add_a_header(mailbox, work):
    mail_managers("Żółć 大麦\r\nBcc: c@lab.test", "<b>Look.")
    work()
    assert [message["To"] for message in mailbox.messages] == ["a@lab.test", "b@lab.test"]
    assert mailbox.messages[0]["Subject"] == "Żółć 大麦 Bcc: c@lab.test"
    assert mailbox.messages[0].get_content_type() == "text/plain"
    assert not Letter.objects.exists()


def test_a_server_that_is_down_fails_a_job_that_can_be_tried_again(mailbox, settings, manager, work):
    settings.EMAIL_PORT = free_port()
    job = mail_managers("Alarm", "Look.")
    work()
    assert "The mail server did not accept the message" in manager.page(job.get_absolute_url())
    settings.EMAIL_PORT = mailbox.port
    manager.send(f"/api/jobs/{job.pk}/retry/")
    work()
    assert len(mailbox.messages) == 2


def test_a_refused_address_keeps_nobody_else_waiting_and_nobody_is_told_twice(mailbox, manager, work):
    mailbox.refused = {"a@lab.test"}
    job = mail_managers("Alarm", "Look.")
    work()
    assert (
        manager.read(f"/api/jobs/{job.pk}/")["error"]
        == "The mail server refused a@lab.test. Check the address."
    )
    mailbox.refused = set()
    manager.send(f"/api/jobs/{job.pk}/retry/")
    work()
    assert [message["To"] for message in mailbox.messages] == ["b@lab.test", "a@lab.test"]


@pytest.mark.parametrize("reply", ["552 Mailbox full", "421 Closing the connection"])
def test_a_mailbox_refused_after_data_keeps_nobody_else_waiting(mailbox, work, reply):
    mailbox.full = {"a@lab.test": reply}
    job = mail_managers("Alarm", "Look.")
    work()
    assert [message["To"] for message in mailbox.messages] == ["b@lab.test"]
    assert Job.objects.get(pk=job.pk).error == "The mail server refused a@lab.test. Check the address."


@pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
@pytest.mark.parametrize(
    ("password", "trusted", "error"),
    [("p%40ss", True, ""), ("wrong", True, "535"), ("p%40ss", False, "CERTIFICATE_VERIFY_FAILED")],
)
def test_mail_goes_over_tls_with_a_login(
    settings, work, tmp_path, monkeypatch, scheme, password, trusted, error
):
    context, certificate = self_signed(tmp_path)
    if trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    tls = {
        "smtp+tls": {"tls_context": context, "require_starttls": True},
        "smtp+ssl": {"ssl_context": context, "auth_require_tls": False},  # aiosmtpd knows only of STARTTLS
    }[scheme]
    with mail_server(**tls, auth_required=True, authenticator=accepting_only("lab", "p@ss")) as mailbox:
        settings.EMAIL_URL = f"{scheme}://lab:{password}@127.0.0.1:{mailbox.port}"
        for name, value in environ.Env.email_url_config(settings.EMAIL_URL).items():
            setattr(settings, name, value)
        job = mail_managers("Alarm", "Look.")
        work()
    assert error in Job.objects.get(pk=job.pk).error
    assert len(mailbox.messages) == (0 if error else 2)


@pytest.mark.parametrize(
    ("site_url", "ending"),
    [("http://lab-pc:8000", "\nhttp://lab-pc:8000/models/1/"), ("", "lab's settings.")],
)
def test_a_mail_has_a_whole_link_or_none(mailbox, settings, work, site_url, ending):
    settings.SITE_URL = site_url
    notify_managers("Alarm", "Look.", "/models/1/")
    work()
    assert mailbox.messages[0].get_content().rstrip().endswith(ending)
