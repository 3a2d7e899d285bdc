from django.conf import settings
from django.contrib.auth.hashers import make_password

from grainqc.accounts.models import User
from grainqc.common.roles import Role
from grainqc.home import lasting_secret

LOGINS = (Role.TECHNICIAN.value, Role.MANAGER.value, Role.ADMINISTRATOR.value)


def demo_password() -> str:
    return lasting_secret(settings.HOME / "demo-password", 9)


def add_people() -> None:
    """Create a user for each of DEMO_USERNAMES, all with the demo's password."""
    password = make_password(demo_password())
    for role in LOGINS:
        User.objects.create(username=role, name=f"Demo {role}", role=role, password=password)


def person(role: Role) -> User:
    return User.objects.get(username=role)
