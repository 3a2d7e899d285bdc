import hashlib
from typing import Any, ClassVar, Self

from axes.models import AccessAttempt
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.contrib.sessions.models import Session
from django.core.exceptions import ValidationError
from django.db import models, transaction
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from grainqc.common.caseless import FoldedField, find_caseless, fold, is_taken
from grainqc.common.errors import ConflictError
from grainqc.common.models import Record
from grainqc.common.roles import Role


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        """Return the user with this name, in any letter case."""
        if len(found := find_caseless(self.all(), "username", username or "")) != 1:
            raise self.model.DoesNotExist
        return found[0]

    def create_user(self, username: str, password: str | None = None, **fields: Any) -> "User":
        user = self.model(username=username, **fields)
        user.set_password(password)
        user.save()
        return user

    def create_superuser(self, username: str, password: str | None = None, **fields: Any) -> "User":
        return self.create_user(username, password, role=Role.ADMINISTRATOR, **fields)


class User(AbstractBaseUser, Record):
    username = models.CharField(
        _("user name"), max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    folded_username = FoldedField("username")
    name = models.CharField(
        _("full name"),
        max_length=200,
        blank=True,
        help_text=_("The name that is shown on records and certificates."),
    )
    email = models.EmailField(_("e-mail"), blank=True)
    role = models.CharField(_("role"), max_length=20, choices=Role, default=Role.VIEWER)
    password_set_at = models.DateTimeField(_("password set"), null=True, blank=True)  # for the history
    last_login = None  # each login would otherwise enter the history

    history = HistoricalRecords(excluded_fields=["password", "folded_username"])
    objects: ClassVar[UserManager] = UserManager()

    USERNAME_FIELD = "username"
    EMAIL_FIELD = "email"

    class Meta:
        ordering = ["username"]
        verbose_name = _("user")
        verbose_name_plural = _("users")

    def __str__(self) -> str:
        return self.name or self.username

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        """Save. A new password, however it was set, also revokes the tokens and ends a lockout."""
        has_new_password = self._password is not None  # type: ignore[attr-defined]
        if has_new_password:
            self.password_set_at = timezone.now()
        super().save(*args, **kwargs)
        if has_new_password:
            self.tokens.all().delete()
            AccessAttempt.objects.filter(username=fold(self.username)).delete()

    @property
    def is_active(self) -> bool:  # type: ignore[override]
        return not self.archived

    def clean(self) -> None:
        super().clean()
        if self.username and is_taken(self, "username"):
            raise ValidationError({"username": _("This user name is already in use.")})

    def guard(self, stored: Self | None) -> None:
        if stored and stored.is_administrator and not self.is_administrator:
            administrators = User.objects.select_for_update().filter(role=Role.ADMINISTRATOR, archived=False)
            if len(administrators) == 1:
                raise ConflictError(
                    _("The lab needs an administrator. Give that role to another user first.")
                )
        if stored and self.archived != stored.archived:  # also on restoring: 0.1.0's removal ended nothing
            self._end_access()

    def _end_access(self) -> None:
        """Revoke the user's tokens and end their logins."""
        self.tokens.all().delete()
        for session in Session.objects.filter(expire_date__gt=timezone.now()):
            if session.get_decoded().get(SESSION_KEY) == str(self.pk):
                session.delete()

    @property
    def is_administrator(self) -> bool:
        return self.role == Role.ADMINISTRATOR and not self.archived


class Token(models.Model):
    """An API token. Only the key's hash is stored, so a copy of the database gives no access."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(_("name"), max_length=100, blank=True)
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.name or f"{_('Token')} {self.pk}"

    @staticmethod
    def hash_key(key: str) -> str:
        return hashlib.sha256(key.encode()).hexdigest()
