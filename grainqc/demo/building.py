"""Setting the demo up, once."""

import shutil

from django.conf import settings
from django.core.management import call_command

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.demo import malt_house, season
from grainqc.demo.aside import building_aside, say
from grainqc.demo.people import add_people
from grainqc.demo.tour import write_tour
from grainqc.jobs.broker import create_broker
from grainqc.samples.models import Lab, Lot, Sample, Supplier
from grainqc.workbench.home import EXAMPLES

BACKGROUND_SECTIONS = (
    "grainqc.demo.upkeep.build",
    "grainqc.demo.rice_mill.build",
    "grainqc.demo.flour_mill.build",
    "grainqc.demo.season.build",
)


def build_demo() -> None:
    """Fill an empty lab with simulated records. Do nothing if that has already been done."""
    finished = settings.HOME / "demo-finished"
    _refuse_real_records()
    if Lab.current().simulated:
        if finished.exists():
            return
        call_command("flush", interactive=False, verbosity=0)  # an earlier set-up was cut short
    finished.unlink(missing_ok=True)
    shutil.rmtree(EXAMPLES, ignore_errors=True)
    EXAMPLES.mkdir()
    say("Setting up a simulated lab. This happens once, and takes under a minute.")
    Lab.objects.update(name="Simulated grain lab", simulated=True)
    add_people()
    create_broker()
    # Validation splits by id, so create the barley training samples before the second process takes ids.
    house = malt_house.MaltHouse()
    with building_aside(*BACKGROUND_SECTIONS):
        malt_house.build(house, say)
    season.finish()
    write_tour()
    finished.touch()


def _refuse_real_records() -> None:
    real = any(model.objects.filter(simulated=False).exists() for model in (Sample, Lot))
    if real or (not Lab.current().simulated and (User.objects.exists() or Supplier.objects.exists())):
        raise BadInputError(
            f"The lab in {settings.HOME} has real records, so the demo leaves it alone. "
            "Point GRAINQC_HOME at an empty folder, and leave DATABASE_URL unset."
        )
