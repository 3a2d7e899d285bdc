"""Reset a forgotten password through a link in an e-mail."""

from typing import Any

from django.contrib.auth import views as auth
from django.contrib.auth.forms import PasswordResetForm
from django.core.cache import cache
from django.template.loader import render_to_string
from django.utils.translation import gettext as _

from grainqc.accounts.models import User
from grainqc.jobs.services.mail import mail_users
from grainqc.samples.models import Lab

MIN_MAIL_INTERVAL_S = 300  # anyone can request a reset, so this stops them flooding a mailbox


class ThrottledPasswordResetForm(PasswordResetForm):
    def get_users(self, email: str) -> list[User]:
        owners = User.objects.filter(email__iexact=email, archived=False)
        return [user for user in owners if user.has_usable_password()]

    def send_mail(self, *arguments: Any, **_options: Any) -> None:
        template, context = arguments[1:3]
        user = context["user"]
        if cache.add(f"password-reset-{user.pk}", True, MIN_MAIL_INTERVAL_S):
            site_url = Lab.current().site_url or f"{context['protocol']}://{context['domain']}"
            body = render_to_string(template, context | {"site_url": site_url})
            mail_users([user], _("A new password for GrainQC"), body)


password_reset = auth.PasswordResetView.as_view(
    form_class=ThrottledPasswordResetForm,
    template_name="accounts/password_reset.html",
    email_template_name="accounts/password_reset_mail.txt",
)
password_reset_done = auth.PasswordResetDoneView.as_view(template_name="accounts/password_reset.html")
password_reset_confirm = auth.PasswordResetConfirmView.as_view(
    template_name="accounts/new_password.html", success_url="/"
)
