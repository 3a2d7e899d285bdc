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
    from grainqc.common.caseless import find_caseless

    found = find_caseless(User.objects.all(), "username", arguments.user)
    if len(found) != 1 or found[0].archived:
        raise BadInputError(
            f"The lab in {settings.HOME} has no user “{arguments.user}”. GRAINQC_HOME names another lab."
        )
    print(issue_token(found[0], "command line")[1])
