"""Serve a real lab, with its workers. The first start prints a link that creates the administrator."""

from argparse import ArgumentParser, Namespace

from grainqc.cli.database import open_database
from grainqc.cli.server import add_address_arguments, listen, serve


def add_arguments(parser: ArgumentParser) -> None:
    add_address_arguments(parser)


def run(arguments: Namespace) -> None:
    listener = listen(arguments)
    open_database()
    from django.urls import reverse

    from grainqc.accounts.services import setup_key

    key = setup_key()
    invitation = [f"Create the administrator at {listener.url}{reverse('setup', args=[key])}"] if key else []
    serve(listener, invitation)
