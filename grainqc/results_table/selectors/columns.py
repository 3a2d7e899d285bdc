"""The columns that the results table can have. A new analyte, attribute, class or trait adds its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from django.db import connection
from django.db.models import F, QuerySet
from django.utils.text import capfirst, slugify
from django.utils.translation import gettext as _

from analysis.pipeline import declared_traits
from grainqc.common.rounding import round_decimal
from grainqc.results_table.models import Cell, Part
from grainqc.results_table.selectors.cells import cell_key
from grainqc.samples.models import Analyte, Attribute, DefectClass, Sample, SizeFraction

SHARE_DECIMALS = 2


@dataclass(frozen=True)
class Column:
    """A detail of the sample, which has an `expression`, or a result, which has cells."""

    key: str  # its name in URLs, exports and the API
    name: str
    section: str  # its heading in the list of columns
    expression: Any = None
    cell_key: str = ""
    part: Part = Part.LAB
    unit: str = ""
    decimals: int | None = None  # None for text
    predicted: bool = False
    main: bool = True  # shown without being chosen
    crop_id: int | None = None  # of a defect class

    @property
    def is_result(self) -> bool:
        return bool(self.cell_key)

    @property
    def is_number(self) -> bool:
        return self.decimals is not None

    @property
    def label(self) -> str:
        return _("%s, predicted") % self.name if self.predicted else self.name

    @property
    def heading(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def format(self, number: float, extra_decimals: int = 0) -> str:
        return f"{round_decimal(number, (self.decimals or 0) + extra_decimals):f}"

    def with_prediction(self) -> tuple["Column", "Column"]:
        """Return this column and its twin for predicted values, which never share a column with others."""
        return self, replace(
            self,
            key=f"{self.key}_predicted",
            cell_key=f"{self.cell_key}:predicted",
            part=Part.PREDICTED if self.part == Part.LAB else self.part,
            predicted=True,
        )


def all_columns() -> dict[str, Column]:
    """Return every column by its key, in the table's order. `sample` is the first."""
    analytes = Analyte.objects.filter(scope=Analyte.Scope.SAMPLE)
    measured = [one for analyte in analytes for one in _analyte_column(analyte).with_prediction()]
    # An analyte's column is its key, so any other column with that key gives way.
    reserved = {column.key for column in measured if not column.predicted} - {"sample"}
    columns: dict[str, Column] = {}
    for column in (*_details(), *measured, *_sieve_columns(), *_trait_columns(), *_defect_columns()):
        is_analyte = column.cell_key == cell_key("analyte", column.key)
        key = column.key
        while key in columns or (key in reserved and not is_analyte) or key in ("id", "simulated", "notes"):
            key += "_"
        columns[key] = replace(column, key=key)
    return columns


def used_cell_keys(samples: QuerySet[Sample] | Sequence[int] | None = None) -> set[str]:
    """Return the keys that these samples, or else any samples, have cells of."""
    if samples is not None:
        return set(Cell.objects.filter(sample__in=samples).values_list("key", flat=True).distinct())
    # DISTINCT would read every cell. This jumps from one key to the next in the index.
    following = f'SELECT MIN("key") FROM {Cell._meta.db_table}'
    with connection.cursor() as cursor:
        cursor.execute(
            f"""WITH RECURSIVE used (name) AS ({following} UNION ALL
                SELECT ({following} WHERE "key" > name) FROM used WHERE name IS NOT NULL)
            SELECT name FROM used"""
        )
        return {key for (key,) in cursor.fetchall() if key}


def _details() -> Iterator[Column]:
    section = _("Sample")
    yield Column("sample", _("Sample"), section, F("code"))
    yield Column("crop", _("Crop"), section, F("crop__name"))
    yield Column("cultivar", _("Variety"), section, F("cultivar__name"))
    for attribute in Attribute.objects.all():
        yield Column(attribute.key, attribute.name, section, attribute.text(), main=not attribute.archived)
    yield Column("group", _("Plot or group"), section, F("group"))
    yield Column("lot", _("Lot"), section, F("lot__code"))
    yield Column("supplier", _("Supplier"), section, F("lot__supplier__name"))
    yield Column("crop_year", _("Crop year"), section, F("lot__crop_year"), main=False)
    yield Column("received", _("Received"), section, F("received_at"))


def _analyte_column(analyte: Analyte) -> Column:
    return Column(
        analyte.key,
        analyte.name,
        _("Lab values and predictions"),
        cell_key=cell_key("analyte", analyte.key),
        unit=", ".join(filter(None, [analyte.unit, analyte.get_basis_display()])),
        decimals=analyte.decimals if analyte.kind == Analyte.Kind.NUMBER else None,
        main=not (analyte.archived or (analyte.built_in and analyte.unit == "g")),
    )


def _sieve_columns() -> Iterator[Column]:
    def column(key: str, name: str, subject: object, main: bool = True) -> Column:
        cells = cell_key("sieve", subject)
        return Column(f"{key}_percent", name, _("Sieves"), cell_key=cells, unit="%", decimals=1, main=main)

    yield column("full_grain", _("Full grain"), "full")
    yield column("screenings", _("Screenings"), "screenings")
    for fraction in SizeFraction.objects.all():
        yield column(_identifier("sieve", fraction.name), capfirst(fraction.name), fraction.pk, main=False)


def _trait_columns() -> Iterator[Column]:
    for key, trait in declared_traits().items():
        yield Column(
            key,
            _(trait.name),
            _("Traits"),
            cell_key=cell_key("trait", key),
            part=Part.KERNELS,
            unit=trait.unit,
            decimals=trait.decimals,
            main=trait.headline,
        )


def _defect_columns() -> Iterator[Column]:
    total = Column(
        "defects_percent",
        _("All defects"),
        _("Defects"),
        cell_key=cell_key("defect", "all"),
        part=Part.KERNELS,
        unit="%",
        decimals=SHARE_DECIMALS,
    )
    yield from total.with_prediction()
    for defect in DefectClass.objects.filter(is_sound=False).select_related("crop"):
        yield from replace(
            total,
            key=_identifier(defect.crop.name, defect.name, "percent"),
            name=capfirst(defect.name),
            section=_("Defects of %s") % defect.crop,
            cell_key=cell_key("defect", defect.pk),
            main=False,
            crop_id=defect.crop_id,
        ).with_prediction()


def _identifier(*words: str) -> str:
    """Join names into one that R and pandas can use, such as sieve_over_2_8_mm."""
    spaced = "".join(letter if letter.isalnum() else " " for letter in " ".join(words))
    return slugify(spaced, allow_unicode=True).replace("-", "_")
