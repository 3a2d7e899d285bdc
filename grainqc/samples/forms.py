"""Forms for the lab's settings, a sample's lab values and a sheet import."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from django import forms
from django.db.models import Q
from django.utils.translation import gettext_lazy as _

from analysis.readers.tables import normalise_text
from grainqc.common.forms import RecordForm
from grainqc.common.models import flag_word, trim_decimal
from grainqc.samples.imports.attributes import attribute_key
from grainqc.samples.imports.headings import Catalogue, parse_heading, unit_key
from grainqc.samples.imports.roles import DATE_ORDERS, NEW_ANALYTE, ColumnRole, ReadAs, SheetColumn
from grainqc.samples.models import (
    DAMAGE_COUNT,
    DAMAGE_MASS,
    SIEVE_MASS,
    TEST_PORTION,
    Analyte,
    Crop,
    DefectClass,
    LabValue,
    Sample,
    SizeFraction,
)
from grainqc.samples.selectors import lab_values_of, lab_values_stamp
from grainqc.samples.services.values import ValueEntry

SKIP_CHOICE = "*"  # never a valid analyte key


class LabForm(RecordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields.pop("archived", None)


class LotForm(RecordForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["tonnes"].label = _("Net (t)")


class CropChoicesField(forms.ModelMultipleChoiceField):
    """Crops, of which each preset is named with the kind of lab that tests it."""

    widget = forms.CheckboxSelectMultiple
    LAB_KINDS = {
        "Barley": _("Malt house: malting barley"),
        "Rice": _("Rice mill: paddy and milled rice"),
        "Wheat": _("Flour mill or grain store: wheat"),
    }

    def label_from_instance(self, obj: Any) -> str:
        return str(self.LAB_KINDS.get(obj.name, obj.name))


class LabKindForm(forms.Form):
    crops = CropChoicesField(
        Crop.objects.all(),
        label=_("Tick all that apply"),
        error_messages={"required": _("Tick at least one.")},
    )


@dataclass(frozen=True)
class InputBox:
    """One input on the lab values page."""

    name: str
    label: str
    text: str
    choices: list[str]
    entry: ValueEntry | None = None  # which value it edits; None for an amount examined
    examined_in: str = ""  # the name of the input with this value's amount examined


@dataclass(frozen=True)
class InputRow:
    heading: str
    boxes: list[InputBox]

    @property
    def first_replicate(self) -> InputBox:
        return next(box for box in self.boxes if box.entry and box.entry.replicate == 1)

    @property
    def is_single_choice(self) -> bool:
        """Whether this is a yes/no check or a category with no further replicate filled in."""
        return bool(self.boxes[0].choices) and not any(box.text for box in self.boxes[1:])


@dataclass(frozen=True)
class DamageGrid:
    """The damage inputs of one analyte and replicate: a row per defect class, a column per fraction."""

    analyte: Analyte
    replicate: int
    headings: list[SizeFraction | None]
    examined: list[InputBox]
    rows: list[InputRow]

    @property
    def is_usual(self) -> bool:
        """Whether this is the grid that a link to the damage inputs opens."""
        return self.analyte.key == DAMAGE_MASS and self.replicate == 1

    @property
    def used(self) -> bool:
        return any(box.text for box in self.examined)

    @property
    def by_fraction(self) -> bool:
        """Whether any input of a size fraction is filled in. The first column is for unsieved grain."""
        lines = [self.examined, *(row.boxes for row in self.rows)]
        return any(box.text for boxes in lines for box in boxes[1:])


class LabValueForm:
    """The inputs for a sample's lab values. They show stored values, or posted ones after an error."""

    def __init__(self, sample: Sample, posted: Mapping[str, str] | None = None) -> None:
        self.sample, self.posted = sample, posted or {}
        self.values = lab_values_of(sample)
        self.stamp = self.posted.get("stamp") or lab_values_stamp(self.values)
        self._stored = {value.place: value for value in self.values}
        offered = Q(crop=None) | Q(crop_id=sample.crop_id)
        wanted = Q(offered, archived=False) | Q(pk__in={value.analyte_id for value in self.values})
        self._analytes = {analyte.key: analyte for analyte in Analyte.objects.filter(wanted)}

    @cached_property
    def fractions(self) -> list[SizeFraction]:
        return self.sample.fractions()

    @cached_property
    def sieve(self) -> list[InputRow]:
        """A row for the test portion and one for each size fraction, with an input per replicate."""
        if not self.fractions or not self._analytes.keys() >= {TEST_PORTION, SIEVE_MASS}:
            return []
        portion, mass = self._analytes[TEST_PORTION], self._analytes[SIEVE_MASS]
        entries = {portion.heading: ValueEntry(portion, None)}
        entries |= {
            f"{fraction} ({mass.unit})": ValueEntry(mass, None, fraction) for fraction in self.fractions
        }
        replicates = self._replicates([portion, mass])
        return [
            InputRow(
                heading,
                [self._box(replace(entry, replicate=n), _input_label(n, heading)) for n in replicates],
            )
            for heading, entry in entries.items()
        ]

    @cached_property
    def results(self) -> list[InputRow]:
        """A row per whole-sample analyte, with an input per replicate and one spare."""
        sample_analytes = [
            a for a in self._analytes.values() if a.scope == a.Scope.SAMPLE and a.key != TEST_PORTION
        ]
        replicates = self._replicates(sample_analytes)
        replicates.append(replicates[-1] + 1)
        return [
            InputRow(
                a.heading,
                [self._box(ValueEntry(a, None, replicate=n), f"{a.heading}, {n}") for n in replicates],
            )
            for a in sample_analytes
        ]

    @property
    def has_choices(self) -> bool:
        return any(row.is_single_choice for row in self.results)

    @property
    def sieve_replicates(self) -> list[int]:
        return _replicates_in(self.sieve)

    @property
    def result_replicates(self) -> list[int]:
        return _replicates_in(self.results)

    @cached_property
    def damage(self) -> list[DamageGrid]:
        recorded_class_ids = {value.defect_class_id for value in self.values}
        defects = self.sample.crop.defect_classes.filter(is_sound=False)
        classes = [defect for defect in defects if not defect.archived or defect.pk in recorded_class_ids]
        analytes = [self._analytes[key] for key in (DAMAGE_MASS, DAMAGE_COUNT) if key in self._analytes]
        return [self._grid(analyte, n, classes) for analyte in analytes for n in self._replicates([analyte])]

    def entries(self) -> list[ValueEntry]:
        """Return the posted values. An emptied input withdraws its value; an absent one does not."""
        return [
            replace(box.entry, value=box.text or None, examined=self._examined(box))
            for box in self._boxes()
            if box.entry and box.name in self.posted
        ]

    def texts(self) -> dict[str, str]:
        """Return the text of every input, by its name."""
        examined = (box for grid in self.damage for box in grid.examined)
        return {box.name: box.text for box in (*self._boxes(), *examined)}

    def _examined(self, box: InputBox) -> object:
        if box.examined_in:
            return self.posted.get(box.examined_in, "").strip()
        stored = box.entry and self._stored.get(_entry_place(box.entry))
        return stored.examined if stored else None

    def _boxes(self) -> Iterator[InputBox]:
        for row in [*self.sieve, *self.results, *(row for grid in self.damage for row in grid.rows)]:
            yield from row.boxes

    def _replicates(self, analytes: list[Analyte]) -> list[int]:
        return sorted({1} | {value.replicate for value in self.values if value.analyte in analytes})

    def _grid(self, analyte: Analyte, replicate: int, classes: list[DefectClass]) -> DamageGrid:
        columns: list[SizeFraction | None] = [None, *self.fractions]
        examined = {fraction: self._examined_box(analyte, fraction, replicate) for fraction in columns}

        def box(fraction: SizeFraction | None, defect: DefectClass) -> InputBox:
            label = _input_label(replicate, analyte, fraction, defect)
            return self._box(
                ValueEntry(analyte, None, fraction, defect, replicate), label, examined[fraction].name
            )

        rows = [InputRow(defect.name, [box(fraction, defect) for fraction in columns]) for defect in classes]
        return DamageGrid(analyte, replicate, columns, list(examined.values()), rows)

    def _examined_box(self, analyte: Analyte, fraction: SizeFraction | None, replicate: int) -> InputBox:
        name = f"examined-{analyte.pk}-{fraction.pk if fraction else 0}-{replicate}"
        portion_key = analyte, fraction, replicate
        here = (
            value for value in self.values if (value.analyte, value.fraction, value.replicate) == portion_key
        )
        stored = next((str(trim_decimal(value.examined)) for value in here if value.examined), "")
        label = _input_label(replicate, analyte, fraction, LabValue._meta.get_field("examined").verbose_name)
        return InputBox(name, label, self.posted.get(name, stored), [])

    def _box(self, entry: ValueEntry, label: str, examined_in: str = "") -> InputBox:
        name = "value-" + "-".join(str(part or 0) for part in _entry_place(entry))
        stored = self._stored.get(_entry_place(entry))
        value = stored.value if stored else ""
        text = flag_word(value) if isinstance(value, bool) else str(value)
        choices = entry.analyte.choice_list
        return InputBox(name, label, self.posted.get(name, text).strip(), choices, entry, examined_in)


def _replicates_in(rows: list[InputRow]) -> list[int]:
    return sorted({box.entry.replicate for row in rows for box in row.boxes if box.entry})


def _entry_place(entry: ValueEntry) -> tuple[int, int | None, int | None, int]:
    fraction_id, class_id = (part.pk if part else None for part in (entry.fraction, entry.defect_class))
    return entry.analyte.pk, fraction_id, class_id, entry.replicate


def _input_label(replicate: int, *parts: object) -> str:
    return ", ".join(str(part) for part in (*parts, replicate > 1 and replicate) if part)


class SheetUploadForm(forms.Form):
    file = forms.FileField(label=_("Sheet"), help_text=_("CSV, TSV, XLSX, XLS or ODS."))


class SheetColumnForm(forms.Form):
    """One line of the preview's table of columns, with only the fields that apply to the column's role."""

    def __init__(
        self,
        column: SheetColumn,
        catalogue: Catalogue,
        names: list[str],
        may_add_analyte: bool,
        data: Any = None,
    ) -> None:
        initial = vars(column) | {"what": _role_choice(column.holds, column.analyte or column.attribute)}
        super().__init__(data, prefix=f"column{column.index}", initial=initial)
        self.column = column
        self._names = {f"name{n}": name for n, name in enumerate(names) if column.holds == ColumnRole.ANALYTE}
        for field, name in self._names.items():
            self._add_name_select(field, name, catalogue)
        analyte = catalogue.analytes.get(column.analyte)
        self._add_select(
            "what", _("Holds"), _("Do not import"), _role_choices(column, catalogue, may_add_analyte)
        )
        scope = analyte.scope if analyte else ""
        if scope == Analyte.Scope.CLASS and column.holds == ColumnRole.VALUE:
            classes = dict.fromkeys(defect.name for defect in catalogue.classes if not defect.is_sound)
            self._add_select(
                "defect_class", _("Class"), _("From the row"), [(name, name) for name in classes]
            )
        if scope in (Analyte.Scope.CLASS, Analyte.Scope.FRACTION) or column.holds == ColumnRole.EXAMINED:
            fractions = dict.fromkeys(fraction.name for fraction in catalogue.fractions)
            self._add_select(
                "fraction", _("Fraction"), _("From the row, if it has one"), [(n, n) for n in fractions]
            )
        if ways := _read_as_options(column, analyte):
            self._add_select(
                "read_as", _("Read as"), _("As the sheet says"), [(w.value, w.label) for w in ways]
            )

    def correction(self) -> dict[str, Any]:
        """Return the posted choices as an item of `correct_import`'s `columns`."""
        given = dict(self.cleaned_data)
        what = given.pop("what")
        asked = {normalise_text(name): given.pop(field) for field, name in self._names.items()}
        names = {name: key for name, key in self.column.names.items() if normalise_text(name) not in asked}
        given["names"] = names | {
            name: "" if key == SKIP_CHOICE else key for name, key in asked.items() if key
        }
        holds, _colon, key = what.partition(":")
        subject = "attribute" if holds == ColumnRole.ATTRIBUTE else "analyte"
        kept = given if what == self.initial["what"] else {}  # the other fields were for the old role
        return {"index": self.column.index, "holds": holds, subject: key, **kept}

    def choices(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self._names]

    def name_choices(self) -> list[forms.BoundField]:
        return [self[field] for field in self._names]

    def _add_name_select(self, field: str, name: str, catalogue: Catalogue) -> None:
        target = catalogue.match_heading(name)
        guess = catalogue.analytes[target.analyte].heading if target and target.analyte else _("Choose")
        offered = [(a.key, a.heading) for a in catalogue.analytes.values() if not a.archived]
        self._add_select(field, name, guess, [(SKIP_CHOICE, _("Do not import")), *offered])
        self.fields[field].label = name
        chosen = {normalise_text(known): key or SKIP_CHOICE for known, key in self.column.names.items()}
        self.initial[field] = chosen.get(normalise_text(name))

    def _add_select(self, name: str, label: object, blank: object, choices: list[Any]) -> None:
        widget = forms.Select({"aria-label": f"{self.column.label}: {label}"})
        self.fields[name] = forms.ChoiceField(choices=[("", blank), *choices], required=False, widget=widget)


def _role_choice(holds: str, key: str = "") -> str:
    return f"{holds}:{key}" if key else holds


def _role_choices(column: SheetColumn, catalogue: Catalogue, may_add_analyte: bool) -> list[Any]:
    analytes = [a for a in catalogue.analytes.values() if not a.archived or a.key == column.analyte]
    examined = [
        (_role_choice(ColumnRole.EXAMINED, a.key), f"{ColumnRole.EXAMINED.label} ({a.unit})")
        for a in analytes
        if a.scope == Analyte.Scope.CLASS
    ]
    attributes = [a for a in catalogue.attributes.values() if not a.archived or a.key == column.attribute]
    new = [(NEW_ANALYTE, _("New analyte"))] if may_add_analyte and not column.analyte else []
    key = (
        column.attribute
        if column.attribute not in ("", *catalogue.attributes)
        else attribute_key(column, catalogue)
    )
    if key not in catalogue.attributes:
        new.append((_role_choice(ColumnRole.ATTRIBUTE, key), _("New attribute")))
    sections = [
        (_("Add to the lab"), new),
        (_("Lab values"), [(_role_choice(ColumnRole.VALUE, a.key), a.heading) for a in analytes] + examined),
        (_("Attributes"), [(_role_choice(ColumnRole.ATTRIBUTE, a.key), a.name) for a in attributes]),
        (_("About the row"), [one for one in ColumnRole.choices if one[0] != ColumnRole.ATTRIBUTE]),
    ]
    return [(heading, choices) for heading, choices in sections if choices]


def _read_as_options(column: SheetColumn, analyte: Analyte | None) -> list[ReadAs]:
    if column.holds in (ColumnRole.DATE, ColumnRole.RECEIVED):
        return list(DATE_ORDERS)
    if column.holds != ColumnRole.VALUE or (analyte and analyte.kind != Analyte.Kind.NUMBER):
        return []
    fractions = [ReadAs.FRACTIONS] if not analyte or analyte.unit == "%" else []
    bases = [ReadAs.AS_IS, ReadAs.DRY] if not analyte or analyte.basis else []
    stated = parse_heading(column.heading)
    states_more = not analyte or stated.basis or stated.unit not in ("", unit_key(analyte.unit))
    return [*fractions, *bases, *([ReadAs.STORED] if states_more or column.read_as else [])]
