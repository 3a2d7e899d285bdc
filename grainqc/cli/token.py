"""Create an API token for a user, and print it."""

from argparse import ArgumentParser, Namespace

from analysis.errors import BadInputError
from grainqc.cli.database import open_database


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("user", metavar="USER")


def run(arguments: Namespace) -> None:
    open_database()
    from django.conf import settings

    from grainqc.accounts.models import User
    from grainqc.accounts.services import issue_token

    user = User.objects.filter(username=arguments.user, archived=False).first()
    if user is None:
        raise BadInputError(
            f"The lab in {settings.HOME} has no user “{arguments.user}”. GRAINQC_HOME names another lab."
        )
    print(issue_token(user, "command line")[1])
