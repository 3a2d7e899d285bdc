import secrets

from django.conf import settings
from django.contrib.auth.password_validation import validate_password
from django.db import transaction

from grainqc.accounts.models import Token, User
from grainqc.common.records import save_record
from grainqc.common.roles import Role
from grainqc.home import read_or_create_secret


def issue_token(user: User, name: str = "") -> tuple[Token, str]:
    """Create a token, and return it with its key, which cannot be shown again."""
    key = secrets.token_hex(20)
    return Token.objects.create(user=user, name=name, digest=Token.hash_key(key)), key


def validate_and_set_password(user: User, password: str) -> None:
    validate_password(password, user)
    user.set_password(password)


def setup_key() -> str | None:
    """Return the secret in the link that creates the first administrator, or None once there is one."""
    if User.objects.filter(role=Role.ADMINISTRATOR).exists():
        return None
    return read_or_create_secret(settings.HOME / "setup-key", 24)


@transaction.atomic
def create_first_administrator(user: User) -> User:
    user.role = Role.ADMINISTRATOR
    save_record(user)
    (settings.HOME / "setup-key").unlink(missing_ok=True)
    return user
