"""Set up a simulated lab once, then serve it."""

import os
from argparse import ArgumentParser, Namespace

from platformdirs import user_data_path

from grainqc.cli.database import open_database
from grainqc.cli.server import add_server_arguments, claim_lab, run_server


def add_arguments(parser: ArgumentParser) -> None:
    add_server_arguments(parser)


def run(arguments: Namespace) -> None:
    os.environ["GRAINQC_HOME"] = os.environ.get("GRAINQC_HOME") or str(user_data_path("grainqc-demo"))
    with claim_lab(arguments) as listener:
        open_database()
        from grainqc.demo.build import build_demo
        from grainqc.demo.helpers import demo_logins

        build_demo()
        run_server(
            listener, ["Everything in this lab is simulated. Log in as (user / password):", *demo_logins()]
        )
