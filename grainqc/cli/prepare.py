"""Create or upgrade the database. Until there is an administrator, print the link that creates one."""

from argparse import ArgumentParser, Namespace

from grainqc.cli.database import open_database


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(arguments: Namespace) -> None:
    open_database()
    print("The database is ready.", *setup_link_lines("http://localhost:8000"), sep="\n")


def setup_link_lines(local_url: str) -> list[str]:
    """Return the line with the link that creates the first administrator, or none if there is one."""
    link = setup_link(local_url)
    return [f"Create the administrator at {link}"] if link else []


def setup_link(local_url: str) -> str:
    from django.conf import settings
    from django.urls import reverse

    from grainqc.accounts.services import setup_key

    key = setup_key()
    return f"{settings.SITE_URL or local_url}{reverse('setup', args=[key])}" if key else ""
