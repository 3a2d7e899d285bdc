"""Serve a real lab, with its workers. The first start prints a link that creates the administrator."""

from argparse import ArgumentParser, Namespace

from grainqc.cli.database import open_database
from grainqc.cli.prepare import invitation
from grainqc.cli.server import add_address_arguments, listen, serve


def add_arguments(parser: ArgumentParser) -> None:
    add_address_arguments(parser)


def run(arguments: Namespace) -> None:
    listener = listen(arguments)
    open_database()
    serve(listener, invitation(listener.url))
