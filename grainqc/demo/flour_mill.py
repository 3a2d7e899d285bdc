"""The demo's flour mill: flours of known cultivars, a model of their type, and a flour of unknown type."""

from collections.abc import Callable, Sequence
from datetime import timedelta

from django.utils import timezone

from analysis.simulate.flour import TYPES, SimulatedFlour, simulate_flour
from grainqc.calibrations.services.registry import activate_model
from grainqc.common.records import save_record
from grainqc.common.roles import Role
from grainqc.common.storage import scratch_folder
from grainqc.demo.helpers import demo_user, train_now, upload_and_measure
from grainqc.samples.models import Analyte, Crop, Cultivar, Sample
from grainqc.workbench.views.home import EXAMPLES_DIR

CULTIVARS_PER_TYPE = 8
RECIPES = ("auto", "whole-knn", "whole-c45", "spp-svm", "sppe-knn", "sppe-svm")
SIZE_MM = (36, 30)


def build_flour_mill(announce: Callable[[str], None]) -> None:
    barley = Crop.objects.get(name="Barley")
    announce("Scanning flours, and learning their types")
    for kind in TYPES:
        for number in range(CULTIVARS_PER_TYPE):
            cultivar = save_record(Cultivar(crop=barley, name=f"{kind.title()} line {number + 1}", type=kind))
            sample = Sample(code=f"F-{kind[0].upper()}{number + 1:02}", cultivar=cultivar)
            _receive(sample, timedelta(days=100 - number), [_simulate_portion(kind, number)])
    versions = train_now("flour", crop=barley, analytes=Analyte.objects.filter(key="type"), recipes=RECIPES)
    activate_model(versions[0], demo_user(Role.MANAGER))
    portions = [_simulate_portion("malting", CULTIVARS_PER_TYPE, seed) for seed in range(2)]
    _receive(Sample(code="F-101", crop=barley), timedelta(hours=5), portions)
    _simulate_portion("naked", CULTIVARS_PER_TYPE + 1).save(EXAMPLES_DIR / "flour-naked.jpg")


def _simulate_portion(kind: str, cultivar: int, seed: int = 0) -> SimulatedFlour:
    return simulate_flour(kind, cultivar=cultivar, seed=seed, size_mm=SIZE_MM)


def _receive(sample: Sample, age: timedelta, portions: Sequence[SimulatedFlour]) -> None:
    """Save a sample that arrived `age` ago, and upload a scan of each portion."""
    sample.received_at = timezone.now() - age
    save_record(sample)
    with scratch_folder() as folder:
        for number, portion in enumerate(portions, start=1):
            portion.save(path := folder / f"{sample.code}-{number}.jpg")
            upload_and_measure("flour", sample, [path])
