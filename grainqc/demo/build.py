"""Set the demo up, once."""

import json
import shutil

from django.conf import settings
from django.core.management import call_command
from django.urls import reverse

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.calibrations.models import ModelVersion
from grainqc.demo import malt_house
from grainqc.demo.background import build_in_background, print_step
from grainqc.demo.helpers import collect_own_jobs, create_demo_users
from grainqc.demo.malt_house import finish_season
from grainqc.jobs.services.maintenance import create_broker
from grainqc.samples.models import Lab, Lot, Sample, Supplier
from grainqc.workbench.views.home import EXAMPLES_DIR, TOUR_FILE

BACKGROUND_SECTIONS = (
    "grainqc.demo.wheat_analyser.build_wheat_analyser",
    "grainqc.demo.rice_mill.build_rice_mill",
    "grainqc.demo.flour_mill.build_flour_mill",
    "grainqc.demo.malt_house.build_season",
)

TOUR_FORMAT_VERSION = 1


@collect_own_jobs()
def build_demo() -> None:
    """Fill an empty lab with simulated records. Do nothing if that has already been done."""
    unfinished = settings.HOME / "demo-unfinished"
    _refuse_real_records()
    if Lab.current().simulated:
        if not unfinished.exists():  # it was finished here, or restored from a backup
            return
        call_command("flush", interactive=False, verbosity=0)  # an earlier set-up was cut short
    unfinished.touch()
    shutil.rmtree(EXAMPLES_DIR, ignore_errors=True)
    EXAMPLES_DIR.mkdir()
    print_step("Setting up a simulated lab. This happens once, and takes under a minute.")
    Lab.objects.update(name="Simulated grain lab", simulated=True, technicians_may_release=True)
    create_demo_users()
    create_broker()
    # Validation splits by id, so create the barley training samples before the second process takes ids.
    house = malt_house.MaltHouse()
    with build_in_background(*BACKGROUND_SECTIONS):
        malt_house.build_malt_house(house, print_step)
    finish_season()
    write_tour()
    unfinished.unlink()


def _refuse_real_records() -> None:
    real = any(model.objects.filter(simulated=False).exists() for model in (Sample, Lot))
    if real or (not Lab.current().simulated and (User.objects.exists() or Supplier.objects.exists())):
        raise BadInputError(
            f"The lab in {settings.HOME} has real records, so the demo leaves it alone. "
            "Point GRAINQC_HOME at an empty folder, and leave DATABASE_URL unset."
        )


def write_tour() -> None:
    """Write the list of example pages that the demo's home page links to."""
    barley, paddy, flour = (Sample.objects.get(code=code) for code in ("B-102", "RICE-044", "F-101"))
    calibration = ModelVersion.objects.get(crop=paddy.crop, status=ModelVersion.Status.ACTIVE)
    ranking = f"{calibration.get_absolute_url()}#wavelengths"
    stops = [
        _stop(
            "Scanned barley",
            "A verdict, and the percentage of each defect.",
            barley,
            barley.get_absolute_url(),
        ),
        _stop("Rice wavelengths", "The wavelengths that predict the milling rates.", paddy, ranking),
        _stop(
            "Flour type",
            "Malting or naked barley, from a scan of its flour.",
            flour,
            flour.get_absolute_url(),
        ),
    ]
    TOUR_FILE.write_text(json.dumps({"version": TOUR_FORMAT_VERSION, "stops": stops}))


def _stop(title: str, about: str, pictured: Sample, url: str) -> dict[str, str]:
    picture = reverse("picture", args=[pictured.captures.latest("id").extraction_id, "thumbnail"])
    return {"title": title, "about": about, "url": url, "picture": picture}
