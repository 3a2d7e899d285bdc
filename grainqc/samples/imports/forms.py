from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from analysis.readers.tables import fold
from grainqc.samples.imports.catalogue import Catalogue
from grainqc.samples.imports.columns import DATE_ORDERS, Column, Holds, ReadAs
from grainqc.samples.imports.wording import unit_key, wording_of
from grainqc.samples.models import Analyte

PASS_OVER = "*"  # never a valid analyte key


class UploadForm(forms.Form):
    file = forms.FileField(label=_("Sheet"), help_text=_("CSV, TSV, XLSX, XLS or ODS."))


class ColumnForm(forms.Form):
    """One line of the preview's table of columns, with only the fields that apply to the column's role."""

    def __init__(self, column: Column, catalogue: Catalogue, names: list[str], data: Any = None) -> None:
        initial = vars(column) | {"what": _role_choice(column.holds, column.analyte)}
        super().__init__(data, prefix=f"column{column.index}", initial=initial)
        self.column = column
        self._names = {f"name{n}": name for n, name in enumerate(names) if column.holds == Holds.ANALYTE}
        for field, name in self._names.items():
            self._add_name_select(field, name, catalogue)
        analyte = catalogue.analytes.get(column.analyte)
        self._add_select("what", _("Holds"), _("Passed over"), _role_choices(column, catalogue))
        scope = analyte.scope if analyte else ""
        if scope == Analyte.Scope.CLASS and column.holds == Holds.VALUE:
            classes = dict.fromkeys(defect.name for defect in catalogue.classes if not defect.is_sound)
            self._add_select(
                "defect_class", _("Class"), _("The row's class"), [(name, name) for name in classes]
            )
        if scope in (Analyte.Scope.CLASS, Analyte.Scope.FRACTION) or column.holds == Holds.EXAMINED:
            fractions = dict.fromkeys(fraction.name for fraction in catalogue.fractions)
            self._add_select(
                "fraction", _("Fraction"), _("The row's fraction, if any"), [(n, n) for n in fractions]
            )
        if ways := _read_as_options(column, analyte):
            self._add_select(
                "read_as", _("Read as"), _("As the sheet says"), [(w.value, w.label) for w in ways]
            )

    def correction(self) -> dict[str, Any]:
        """Return the posted choices as an item of `correct_import`'s `columns`."""
        given = dict(self.cleaned_data)
        what = given.pop("what")
        asked = {fold(name): given.pop(field) for field, name in self._names.items()}
        names = {name: key for name, key in self.column.names.items() if fold(name) not in asked}
        given["names"] = names | {name: "" if key == PASS_OVER else key for name, key in asked.items() if key}
        holds, _colon, analyte = what.partition(":")
        kept = given if what == self.initial["what"] else {}  # the other fields were for the old role
        return {"index": self.column.index, "holds": holds, "analyte": analyte, **kept}

    def choices(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in self._names]

    def name_choices(self) -> list[forms.BoundField]:
        return [self[field] for field in self._names]

    def _add_name_select(self, field: str, name: str, catalogue: Catalogue) -> None:
        target = catalogue.match_heading(name)
        guess = catalogue.analytes[target.analyte].heading if target and target.analyte else _("Choose")
        offered = [(a.key, a.heading) for a in catalogue.analytes.values() if not a.archived]
        self._add_select(field, name, guess, [(PASS_OVER, _("Passed over")), *offered])
        self.fields[field].label = name
        chosen = {fold(known): key or PASS_OVER for known, key in self.column.names.items()}
        self.initial[field] = chosen.get(fold(name))

    def _add_select(self, name: str, label: object, blank: object, choices: list[Any]) -> None:
        widget = forms.Select({"aria-label": f"{self.column.label}: {label}"})
        self.fields[name] = forms.ChoiceField(choices=[("", blank), *choices], required=False, widget=widget)


def _role_choice(holds: str, analyte: str = "") -> str:
    return f"{holds}:{analyte}" if analyte else holds


def _role_choices(column: Column, catalogue: Catalogue) -> list[Any]:
    analytes = [a for a in catalogue.analytes.values() if not a.archived or a.key == column.analyte]
    examined = [
        (_role_choice(Holds.EXAMINED, a.key), f"{Holds.EXAMINED.label} ({a.unit})")
        for a in analytes
        if a.scope == Analyte.Scope.CLASS
    ]
    return [
        (_("Lab values"), [(_role_choice(Holds.VALUE, a.key), a.heading) for a in analytes] + examined),
        (_("About the row"), Holds.choices),
    ]


def _read_as_options(column: Column, analyte: Analyte | None) -> list[ReadAs]:
    if column.holds in (Holds.DATE, Holds.RECEIVED):
        return list(DATE_ORDERS)
    if column.holds != Holds.VALUE or (analyte and analyte.kind != Analyte.Kind.NUMBER):
        return []
    fractions = [ReadAs.FRACTIONS] if not analyte or analyte.unit == "%" else []
    bases = [ReadAs.AS_IS, ReadAs.DRY] if not analyte or analyte.basis else []
    stated = wording_of(column.heading)
    states_more = not analyte or stated.basis or stated.unit not in ("", unit_key(analyte.unit))
    return [*fractions, *bases, *([ReadAs.STORED] if states_more or column.read_as else [])]
