"""The inputs of the intake screen."""

from dataclasses import replace
from functools import cached_property

from django.utils.translation import gettext as _

from grainqc.certificates.models import Limit
from grainqc.samples.forms import InputBox, LabValueForm
from grainqc.samples.models import DAMAGE_COUNT, DAMAGE_MASS, Sample
from grainqc.samples.selectors import source_analyte_keys


class IntakeValues:
    """The inputs for those of a sample's lab values that `limits` need. They edit the first replicate."""

    def __init__(self, sample: Sample, limits: list[Limit]) -> None:
        self.sheet, self.limits = LabValueForm(sample), limits

    @cached_property
    def results(self) -> list[InputBox]:
        """An input for each limited analyte, then for each that one of them is worked out from."""
        limited = [(limit, limit.analyte) for limit in self.limits if limit.analyte]
        sources = [key for _limit, analyte in limited for key in source_analyte_keys(analyte)[:0:-1]]
        sources += ["moisture" for limit, analyte in limited if limit.basis != analyte.basis]
        sources += ["moisture" for limit in self.limits if limit.trait == "thousand_kernel_weight_dry_g"]
        optional = {analyte.key for limit, analyte in limited if not limit.required}
        boxes = {
            box.entry.analyte.key: replace(box, label=row.heading)
            for row in self.sheet.results
            if (box := row.first_replicate).entry
        }
        for key in optional & boxes.keys():
            boxes[key] = replace(boxes[key], label=_("%s, if tested") % boxes[key].label)
        keys = dict.fromkeys([analyte.key for _limit, analyte in limited] + sources)
        return [boxes[key] for key in keys if key in boxes]

    @cached_property
    def sieve(self) -> list[InputBox]:
        """The sieve masses. Limits on classes need them too, to combine the scans of several fractions."""
        is_needed = any(not (limit.analyte or limit.trait) for limit in self.limits)
        return [row.first_replicate for row in self.sheet.sieve] if is_needed else []

    @cached_property
    def damage(self) -> list[InputBox]:
        """The amount examined and each class's amount, for unsieved grain that was sorted by hand."""
        kinds = {limit.kind for limit in self.limits if limit.sums_classes}
        key = DAMAGE_COUNT if kinds == {Limit.Kind.COUNT} else DAMAGE_MASS
        grid = next((grid for grid in self.sheet.damage if grid.analyte.key == key), None)
        if not (kinds and grid):
            return []
        rows = [(_("Amount examined"), grid.examined[0]), *((row.heading, row.boxes[0]) for row in grid.rows)]
        return [replace(box, label=f"{heading} ({grid.analyte.unit})") for heading, box in rows]

    @property
    def has_damage(self) -> bool:
        return any(box.text for box in self.damage)

    @property
    def needs_scan_masses(self) -> bool:
        return any(limit.trait.startswith("thousand_kernel_weight") for limit in self.limits)
