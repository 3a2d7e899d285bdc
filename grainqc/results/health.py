"""How a model is doing in use."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from analysis.learning.monitoring.control import Tests
from analysis.learning.report import Rate
from grainqc.calibrations.models import ModelVersion
from grainqc.calibrations.upkeep.unseen import DAMAGED_OBJECTS, SOUND_OBJECTS
from grainqc.results.monitoring.alarms import cusum_restart, share_outside
from grainqc.results.monitoring.record import TrackRecord, track_records


@dataclass(frozen=True)
class TargetHealth:
    name: str
    unit: str
    n: int  # samples checked
    tests: Tests | None  # for a regression target
    agreement: Rate | None  # for a class target
    cusum: list[float]  # since it last restarted; 1 suspends the model
    record: TrackRecord

    @property
    def summary(self) -> str:
        if self.agreement and self.agreement["value"] is not None:
            words = {"share": 100 * self.agreement["value"], "n": self.agreement["n"]}
            return _("People agreed with %(share).1f%% of %(n)d calls.") % words
        if not self.tests:
            return _("Too few samples have been checked.")
        figures = _("Bias %(bias)+.2g, SEP %(sep).2g over %(n)d samples") % vars(self.tests)
        if not self.tests.decisive:
            return _("%s: too few to test.") % figures
        names = {"bias": _("bias"), "sep": "SEP", "slope": _("slope")}
        if failed := ", ".join(names[test] for test in self.tests.failed):
            return _("%(figures)s: fails on %(tests)s.") % {"figures": figures, "tests": failed}
        return _("%s: passes all tests.") % figures


@dataclass(frozen=True)
class Health:
    state: str
    outside: Rate  # the share of recent predictions outside the model's domain
    targets: list[TargetHealth]

    @property
    def label(self) -> str:
        labels = {"healthy": _("Healthy"), "alarm": _("Needs a look"), "suspended": _("Suspended")}
        return labels.get(self.state, _("Not checked yet"))


def health_of(version: ModelVersion, latest: int | None = None, withheld_too: bool = False) -> Health:
    """Return the model's state in use, with the tests and CUSUM of each target.

    `latest` limits how many checks of each target are read. The state and the summaries need `CHECK_WINDOW`
    of them.
    """
    restart = cusum_restart(version)
    # A suspended model keeps showing the CUSUM that suspended it, even after its alarm is closed.
    suspended = version.status == ModelVersion.Status.SUSPENDED
    names = {SOUND_OBJECTS: _("Sound kernels"), DAMAGED_OBJECTS: _("Damaged kernels")}
    names |= {analyte.key: analyte.name for analyte in version.analytes()}
    targets = [
        TargetHealth(
            name=names.get(record.target, record.target),
            unit=record.calibration["unit"] if record.calibration else "",
            n=len(record),
            tests=record.tests(),
            agreement=record.agreement(),
            cusum=record.after(None if suspended and not version.barred else restart).cusum().tolist(),
            record=record,
        )
        for record in track_records(version, latest, withheld_too)
    ]
    if suspended:
        state = "suspended"
    elif version.alarms.filter(closed_at=None).exists():
        state = "alarm"
    else:
        state = "healthy" if any(target.n for target in targets) else "unchecked"
    return Health(state, share_outside(version), targets)
