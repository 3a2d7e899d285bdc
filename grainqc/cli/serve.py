"""Serve a real lab, with its workers. The first start prints a link that creates the administrator."""

from argparse import ArgumentParser, Namespace

from grainqc.cli.database import open_database
from grainqc.cli.prepare import setup_link_lines
from grainqc.cli.server import add_address_arguments, bind_port, run_server


def add_arguments(parser: ArgumentParser) -> None:
    add_address_arguments(parser)


def run(arguments: Namespace) -> None:
    listener = bind_port(arguments)
    open_database()
    run_server(listener, setup_link_lines(listener.url))
