from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from analysis.readers.tables import fold
from grainqc.samples.imports.catalogue import Catalogue
from grainqc.samples.imports.columns import DATE_ORDERS, Column, Holds, ReadAs
from grainqc.samples.imports.wording import unit_key, wording_of
from grainqc.samples.models import Analyte

PASS_OVER = "*"  # which no key can be


class UploadForm(forms.Form):
    file = forms.FileField(label=_("Sheet"), help_text=_("CSV, TSV, XLSX, XLS or ODS."))


class ColumnForm(forms.Form):
    """A line of the preview's table of columns. It asks only what bears on what the column holds."""

    def __init__(self, column: Column, catalogue: Catalogue, names: list[str], data: Any = None) -> None:
        initial = vars(column) | {"what": _what(column.holds, column.analyte)}
        super().__init__(data, prefix=f"column{column.index}", initial=initial)
        self.column = column
        self._names = {f"name{n}": name for n, name in enumerate(names) if column.holds == Holds.ANALYTE}
        for field, name in self._names.items():
            self._ask_about_name(field, name, catalogue)
        analyte = catalogue.analytes.get(column.analyte)
        self._ask("what", _("Holds"), _("Passed over"), _offered(column, catalogue))
        scope = analyte.scope if analyte else ""
        if scope == Analyte.Scope.CLASS and column.holds == Holds.VALUE:
            classes = dict.fromkeys(defect.name for defect in catalogue.classes if not defect.is_sound)
            self._ask("defect_class", _("Class"), _("The row's class"), [(name, name) for name in classes])
        if scope in (Analyte.Scope.CLASS, Analyte.Scope.FRACTION) or column.holds == Holds.EXAMINED:
            fractions = dict.fromkeys(fraction.name for fraction in catalogue.fractions)
            self._ask("fraction", _("Fraction"), _("The row's fraction, if any"), [(n, n) for n in fractions])
        if ways := _ways_to_read(column, analyte):
            self._ask("read_as", _("Read as"), _("As the sheet says"), [(w.value, w.label) for w in ways])

    def correction(self) -> dict[str, Any]:
        given = dict(self.cleaned_data)
        what = given.pop("what")
        asked = {fold(name): given.pop(field) for field, name in self._names.items()}
        names = {name: key for name, key in self.column.names.items() if fold(name) not in asked}
        given["names"] = names | {name: "" if key == PASS_OVER else key for name, key in asked.items() if key}
        holds, _colon, analyte = what.partition(":")
        kept = given if what == self.initial["what"] else {}  # the rest was asked about something else
        return {"index": self.column.index, "holds": holds, "analyte": analyte, **kept}

    def choices(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self._names]

    def name_choices(self) -> list[forms.BoundField]:
        return [self[field] for field in self._names]

    def _ask_about_name(self, field: str, name: str, catalogue: Catalogue) -> None:
        place = catalogue.place_named(name)
        guess = catalogue.analytes[place.analyte].heading if place and place.analyte else _("Choose")
        offered = [(a.key, a.heading) for a in catalogue.analytes.values() if not a.archived]
        self._ask(field, name, guess, [(PASS_OVER, _("Passed over")), *offered])
        self.fields[field].label = name
        chosen = {fold(known): key or PASS_OVER for known, key in self.column.names.items()}
        self.initial[field] = chosen.get(fold(name))

    def _ask(self, name: str, label: object, blank: object, choices: list[Any]) -> None:
        widget = forms.Select({"aria-label": f"{self.column.label}: {label}"})
        self.fields[name] = forms.ChoiceField(choices=[("", blank), *choices], required=False, widget=widget)


def _what(holds: str, analyte: str = "") -> str:
    return f"{holds}:{analyte}" if analyte else holds


def _offered(column: Column, catalogue: Catalogue) -> list[Any]:
    analytes = [a for a in catalogue.analytes.values() if not a.archived or a.key == column.analyte]
    examined = [
        (_what(Holds.EXAMINED, a.key), f"{Holds.EXAMINED.label} ({a.unit})")
        for a in analytes
        if a.scope == Analyte.Scope.CLASS
    ]
    return [
        (_("Lab values"), [(_what(Holds.VALUE, a.key), a.heading) for a in analytes] + examined),
        (_("About the row"), Holds.choices),
    ]


def _ways_to_read(column: Column, analyte: Analyte | None) -> list[ReadAs]:
    if column.holds in (Holds.DATE, Holds.RECEIVED):
        return list(DATE_ORDERS)
    if column.holds != Holds.VALUE or (analyte and analyte.kind != Analyte.Kind.NUMBER):
        return []
    fractions = [ReadAs.FRACTIONS] if not analyte or analyte.unit == "%" else []
    bases = [ReadAs.AS_IS, ReadAs.DRY] if not analyte or analyte.basis else []
    stated = wording_of(column.heading)
    states_more = not analyte or stated.basis or stated.unit not in ("", unit_key(analyte.unit))
    return [*fractions, *bases, *([ReadAs.STORED] if states_more or column.read_as else [])]
