"""Serve a real lab, with its workers. The first start prints a link that creates the administrator."""

from argparse import ArgumentParser, Namespace

from grainqc.cli.database import open_database
from grainqc.cli.prepare import setup_link_lines
from grainqc.cli.server import add_server_arguments, claim_lab, run_server


def add_arguments(parser: ArgumentParser) -> None:
    add_server_arguments(parser)


def run(arguments: Namespace) -> None:
    with claim_lab(arguments) as listener:
        open_database()
        run_server(listener, setup_link_lines(listener.url))
