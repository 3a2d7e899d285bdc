"""Queue a run of every enabled schedule now. The lab's workers do the training."""

from argparse import ArgumentParser, Namespace

from grainqc.cli.database import open_database


def add_arguments(parser: ArgumentParser) -> None:
    """It takes none."""


def run(arguments: Namespace) -> None:
    open_database()
    from django.conf import settings

    from grainqc.calibrations.services.schedules import enabled_schedules, start_scheduled_run
    from grainqc.common.errors import ConflictError

    if not (schedules := enabled_schedules()):
        print(f"The lab in {settings.HOME} has no enabled schedule. Add one under Models, Schedules.")
    for schedule in schedules:
        try:
            print(f"Queued: {start_scheduled_run(schedule, None)}")
        except ConflictError as busy:
            print(busy)
