"""Setting the demo up, once."""

import shutil
from collections.abc import Callable

from django.conf import settings
from django.core.management import call_command

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.demo import flour_mill, malt_house, rice_mill, season, upkeep
from grainqc.demo.people import add_people
from grainqc.samples.models import Lab, Lot, Sample, Supplier
from grainqc.workbench.home import EXAMPLES


def build_demo(say: Callable[[str], None]) -> None:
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
    upkeep.build(say)
    rice_mill.build(say)
    flour_mill.build(say)
    malt_house.build(say)
    season.build(say)
    finished.touch()


def _refuse_real_records() -> None:
    real = any(model.objects.filter(simulated=False).exists() for model in (Sample, Lot))
    if real or (not Lab.current().simulated and (User.objects.exists() or Supplier.objects.exists())):
        raise BadInputError(
            f"The lab in {settings.HOME} has real records, so the demo leaves it alone. "
            "Point GRAINQC_HOME at an empty folder, and leave DATABASE_URL unset."
        )
