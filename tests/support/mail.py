"""A real SMTP server on the loopback address."""

import ssl
import subprocess
from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tests.support.live import free_port


class Mailbox:
    def __init__(self):
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.messages = []  # of email.message.EmailMessage
        self.refused = set()  # addresses that it turns away
        self.full = {}  # the reply to an address whose message it refuses after DATA

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.refused:
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        if reply := self.full.get(envelope.rcpt_tos[0]):
            return reply
        self.messages.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@contextmanager
def mail_server(**options):
    mailbox = Mailbox()
    server = Controller(
        mailbox, hostname="127.0.0.1", port=mailbox.port, server_hostname="localhost", **options
    )
    server.start()
    try:
        yield mailbox
    finally:
        server.stop()


def self_signed(folder):
    """Return a server's TLS context for 127.0.0.1, and the file of its certificate."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mail"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), "-addext", "subjectAltName=IP:127.0.0.1", *files], check=True)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(certificate, key)
    return context, certificate


def accepting_only(user, password):
    """Return an authenticator for `mail_server`."""
    wanted = (user.encode(), password.encode())
    return lambda *arguments: AuthResult(success=tuple(arguments[-1]) == wanted, handled=False)
