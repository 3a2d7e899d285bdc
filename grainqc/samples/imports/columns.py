"""Guess and check the roles of a sheet's columns, and guess the sheet's crop."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace

from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from analysis.readers.band_headings import spectrum_columns
from analysis.readers.row_names import find_sample_column
from analysis.readers.tables import Table, normalise_text
from grainqc.samples.imports.attributes import code_columns, role_in_trial, with_trial_roles
from grainqc.samples.imports.headings import Catalogue, normalize_words, parse_heading, unit_factor
from grainqc.samples.imports.roles import REPEATABLE_ROLES, ColumnRole, SheetColumn
from grainqc.samples.lab_methods import PADDY_MASS
from grainqc.samples.models import Crop, Lab, SheetImport
from grainqc.samples.selectors import samples_by_code

ROW_NUMBER_HEADINGS = ("", "no", "nr", "lp", "row", "index")
CROP_ALIASES = {"maize": "corn", "paddy": "rice", "oat": "oats", "soy": "soybean", "canola": "rapeseed"}
COMMON_CROPS = {"barley", "wheat", "rye", "sorghum", "millet", "triticale", "coffee", *CROP_ALIASES.values()}
SAMPLE_DETAILS = {ColumnRole.CULTIVAR, ColumnRole.LOT, ColumnRole.GROUP, ColumnRole.ATTRIBUTE}
MAX_REMEMBERED_SHEETS = 200
MAX_SAMPLED_ROWS = 200


def unassigned_columns(table: Table) -> list[SheetColumn]:
    """Return every column but the wavelengths, with no role. A unit under a heading is appended to it."""
    bands = spectrum_columns(table)
    return [
        SheetColumn(index, f"{heading} ({unit.strip('()[]')})" if unit else heading)
        for index, (heading, unit) in enumerate(zip(table.header, table.units, strict=True))
        if index not in bands
    ]


def has_importable_columns(table: Table, columns: Sequence[SheetColumn]) -> bool:
    """Return whether the sheet has spectra or a column of values, or is a plain list of samples.

    A list of samples must have no unassigned column of numbers, which might be values that were missed.
    """
    held = {column.holds for column in columns}
    overlooked = (c for c in columns if not (c.holds or c.chosen) and table.is_numeric(c.index))
    return (
        ColumnRole.VALUE in held
        or bool(spectrum_columns(table))
        or (bool(held & SAMPLE_DETAILS) and not any(overlooked))
    )


def column_mapping_errors(
    columns: Sequence[SheetColumn], analyte_keys: Container[str], has_spectra: bool
) -> list[str]:
    """Return the errors in the columns' roles that prevent any row from being read."""
    counts = Counter(column.holds for column in columns)
    faults: list[StrOrPromise] = [
        _("Only one column can hold “%s”.") % ColumnRole(holds).label
        for holds, count in counts.items()
        if count > 1 and holds not in REPEATABLE_ROLES
    ]
    gone = (column for column in columns if column.analyte and column.analyte not in analyte_keys)
    faults += [_("The analyte of “%s” no longer exists. Choose another.") % column.label for column in gone]
    attributes = [column.attribute for column in columns]
    twice = (column for column in columns if column.attribute and attributes.count(column.attribute) > 1)
    faults += [_("“%s” has the same attribute as another column. Change one.") % one.label for one in twice]
    if not (counts[ColumnRole.SAMPLE] or (code_columns(columns) and not has_spectra)):
        faults.append(_("Choose the column that holds the sample code."))
    is_long = any(column.holds == ColumnRole.VALUE and not column.analyte for column in columns)
    if is_long and not (
        counts[ColumnRole.ANALYTE] or counts[ColumnRole.CLASS] or counts[ColumnRole.FRACTION]
    ):
        faults.append(_("Choose the analyte that the values are of, or the column that names it."))
    return list(map(str, faults))


ROLE_HEADINGS = {  # likeliest first
    ColumnRole.SAMPLE: "sample code, sample id, sample, sample no, sample number, sample name, "
    "sampleid, samples, lab no, lab id, code, barcode, id, name",
    ColumnRole.CROP: "crop, cereal, commodity",
    ColumnRole.CULTIVAR: "cultivar, variety, cultivar name, variety name, genotype, genotype name, "
    "genotype id, cv",
    ColumnRole.LOT: "lot, lot code, lot id, lot no, lot number, batch, batch no",
    ColumnRole.GROUP: "plot or group, plot, plot id, plot no, plot number, group",
    ColumnRole.RECEIVED: "date received, received, received on, received at, delivery date, intake date",
    ColumnRole.DATE: "date, sample date, sampling date, test date, analysis date",
    ColumnRole.REPLICATE: "replicate, replicate number, replicate no, rep, rep no, repeat",
    ColumnRole.FRACTION: "size fraction, fraction, sieve",
    ColumnRole.CLASS: "defect class, defect, class",
    ColumnRole.ANALYTE: "analyte, parameter, constituent, trait, property, variable, measurement, test",
    ColumnRole.VALUE: "value, result, amount, mass, weight, count, reading",
    ColumnRole.UNIT: "unit, units",
    ColumnRole.BASIS: "basis, moisture basis",
}
VAGUE_HEADINGS = {"code", "id", "name", "group", "class", "test", "variable"}


def guess_columns(table: Table, catalogue: Catalogue) -> list[SheetColumn]:
    """Return the table's columns with their likely roles, from users' earlier choices and the headings."""
    blank = unassigned_columns(table)
    default_unit = _default_unit(blank, catalogue)
    remembered = _usable_choices(blank, _remembered_columns(catalogue))
    columns = []
    for key, column in zip(_heading_keys(blank), blank, strict=True):
        if key in remembered:
            column = replace(remembered[key], index=column.index, heading=column.heading)
        elif target := catalogue.match_heading(column.heading, default_unit):
            holds = ColumnRole.EXAMINED if target.is_examined else ColumnRole.VALUE
            column = SheetColumn(column.index, column.heading, holds.value, *target[:3])
        is_hidden_value = column.index in table.hidden_columns and column.holds == ColumnRole.VALUE
        columns.append(SheetColumn(column.index, column.heading) if is_hidden_value else column)
    columns = _without_duplicate_values(columns, catalogue)
    for holds, names in ROLE_HEADINGS.items():
        if holds in REPEATABLE_ROLES or not any(column.holds == holds for column in columns):
            columns = _assign_role(columns, holds, names.split(", "))
    columns = with_trial_roles(columns, table, catalogue)
    with_code = _with_code_of_spectra if spectrum_columns(table) else _with_sample_code
    return with_code(_without_stray_roles(columns, catalogue), table)


def crop_key(name: str) -> str:
    """Normalize a crop's name, so that synonyms such as maize and corn compare equal."""
    return CROP_ALIASES.get(normalize_words(name), normalize_words(name))


def guess_crop(table: Table, columns: Sequence[SheetColumn], catalogue: Catalogue) -> Crop | None:
    """Return the crop that the sheet is probably about.

    None if it names several crops, or one that the lab lacks: then the user must choose.
    """
    texts = {column.holds: table.texts(column.index)[:MAX_SAMPLED_ROWS] for column in columns}
    names = {normalise_text(name): key for column in columns for name, key in column.names.items()}
    keys = {column.analyte for column in columns}
    for name in set(texts.get(ColumnRole.ANALYTE, [])):
        target = catalogue.match_heading(name)
        keys.add(names.get(normalise_text(name), target.analyte if target else ""))
    of_one_crop = [a for a in catalogue.analytes.values() if a.key in keys and a.crop_id]
    codes = texts.get(ColumnRole.SAMPLE, [])
    stored = samples_by_code(codes)
    crops = {crop_key(crop.name): crop for crop in catalogue.crops.values() if not crop.archived}
    text = " ".join(map(normalize_words, [table.name, *(column.heading for column in columns), *codes[:3]]))
    named = set(map(crop_key, text.split())) & {*crops, *COMMON_CROPS}
    clues: list[set[Crop | None]] = [
        {catalogue.crops.get(a.crop_id or 0) for a in of_one_crop if a.built_in},  # milling is of rice
        {crops.get(name) for name in named},
        {catalogue.crops[sample.crop_id] for code in codes for sample in stored.matches(code)},
        {catalogue.crops.get(a.crop_id or 0) for a in of_one_crop},
    ]
    for clue in clues:
        if len(clue) == 1:
            return clue.pop()
    return None if any(clues) else Lab.current().default_crop


def _heading_keys(columns: Iterable[SheetColumn]) -> list[tuple[str, int]]:
    """Return a key for each column: its folded heading, and how many earlier columns have that heading."""
    seen: Counter[str] = Counter()
    keys = []
    for column in columns:
        keys.append((heading := normalise_text(column.heading), seen[heading]))
        seen[heading] += 1
    return keys


def _remembered_columns(catalogue: Catalogue) -> dict[tuple[str, int], SheetColumn]:
    """Return the latest choice that a user made for each heading, in imports that were not undone."""
    done = SheetImport.objects.filter(status=SheetImport.Status.IMPORTED).order_by("-imported_at")
    usable = {"", *(key for key, analyte in catalogue.analytes.items() if not analyte.archived)}
    attributes = {"", *(key for key, attribute in catalogue.attributes.items() if not attribute.archived)}
    remembered: dict[tuple[str, int], SheetColumn] = {}
    for stored in done.values_list("columns", flat=True)[:MAX_REMEMBERED_SHEETS]:
        columns = [SheetColumn(**column) for column in stored]
        moved = {column.holds for column in columns if column.chosen} - REPEATABLE_ROLES
        for key, column in zip(_heading_keys(columns), columns, strict=True):
            # A column that only gave way to another one keeps its meaning in later sheets.
            gave_way = _named_role(column) in moved - {column.holds}
            is_usable = column.analyte in usable and column.attribute in attributes
            if column.chosen and column.heading and is_usable and not gave_way:
                remembered.setdefault(key, column)
    return remembered


def _usable_choices(
    columns: Sequence[SheetColumn], remembered: dict[tuple[str, int], SheetColumn]
) -> dict[tuple[str, int], SheetColumn]:
    """Return the remembered choices that suit this sheet. None takes a role from a column named for it.

    “Variety” was the code of one trial's samples, but is the cultivar wherever a sheet has other codes.
    """
    keys = _heading_keys(columns)
    free = [column for key, column in zip(keys, columns, strict=True) if key not in remembered]
    taken = {_named_role(column) for column in free if _heading_name(column) not in VAGUE_HEADINGS}
    has_code = any(_named_role(column) == ColumnRole.SAMPLE for column in free)
    usable = {}
    for key, choice in remembered.items():  # the latest first
        if key not in keys or choice.holds in taken - REPEATABLE_ROLES:
            continue
        if has_code and choice.holds == ColumnRole.SAMPLE and _named_role(choice) not in ("", choice.holds):
            continue
        usable[key] = choice
        taken.add(choice.holds)
    return usable


def _heading_name(column: SheetColumn) -> str:
    return parse_heading(column.heading).name or normalize_words(column.heading)


def _named_role(column: SheetColumn) -> str:
    """Return the role that the column's heading names, or an empty string."""
    name = _heading_name(column)
    return next((role for role, names in ROLE_HEADINGS.items() if name in names.split(", ")), "")


def _default_unit(columns: Sequence[SheetColumn], catalogue: Catalogue) -> str:
    """Return the unit implied for headings that have none.

    Beside a paddy mass, “Head rice” is a mass. Beside “Kernels examined”, “Sprouted” is a count.
    """
    targets = filter(None, (catalogue.match_heading(column.heading) for column in columns))
    keys = {target.analyte for target in targets if target.is_examined or target.analyte == PADDY_MASS} - {""}
    units = {catalogue.analytes[key].unit for key in keys}
    return units.pop() if len(units) == 1 else ""


def _without_duplicate_values(columns: list[SheetColumn], catalogue: Catalogue) -> list[SheetColumn]:
    """Where columns give one value in different units or bases, keep those that need least conversion.

    “Protein (as is)” beside “Protein (dm)” is not a replicate.
    """
    by_target: dict[tuple[str, str, str], list[SheetColumn]] = defaultdict(list)
    for column in columns:
        if column.holds == ColumnRole.VALUE and column.analyte:
            by_target[column.analyte, column.fraction, column.defect_class].append(column)

    def distance(column: SheetColumn) -> tuple:
        analyte, stated = catalogue.analytes[column.analyte], parse_heading(column.heading)
        factor = unit_factor(stated.unit, analyte.unit)
        return (
            factor is None,
            stated.basis not in ("", analyte.basis),
            factor != 1,
            str(stated.basis),
            stated.remark,
        )

    columns_kept = {
        c for found in by_target.values() for c in found if distance(c) == min(map(distance, found))
    }
    duplicates = {c for found in by_target.values() for c in found if c not in columns_kept and not c.chosen}
    return [SheetColumn(c.index, c.heading) if c in duplicates else c for c in columns]


def _assign_role(columns: list[SheetColumn], holds: ColumnRole, names: list[str]) -> list[SheetColumn]:
    """Give the role to the unassigned column whose heading comes earliest in `names`."""
    free = {c: _heading_name(c) for c in columns if not (c.holds or c.chosen)}
    best = min((c for c in free if free[c] in names), key=lambda c: names.index(free[c]), default=None)
    return [replace(column, holds=holds.value) if column is best else column for column in columns]


def _without_stray_roles(columns: list[SheetColumn], catalogue: Catalogue) -> list[SheetColumn]:
    """Unassign headings such as “Class”, “Test” or “Weight” if the columns that they need are missing."""
    held = {column.holds for column in columns}
    is_long = any(column.holds == ColumnRole.VALUE and not column.analyte for column in columns)
    unplaced = {catalogue.analytes[c.analyte].scope for c in columns if c.analyte and not c.defect_class}
    if is_long and (
        ColumnRole.ANALYTE in held
        or ColumnRole.FRACTION in held
        or {ColumnRole.CLASS, ColumnRole.EXAMINED} <= held
    ):
        return columns
    stray = {ColumnRole.ANALYTE, ColumnRole.VALUE} | ({ColumnRole.CLASS} - unplaced)
    if sum(bool(column.analyte) for column in columns) != 1:
        stray.add(ColumnRole.UNIT)
    return [
        SheetColumn(c.index, c.heading) if c.holds in stray and not (c.analyte or c.chosen) else c
        for c in columns
    ]


def _with_code_of_spectra(columns: list[SheetColumn], table: Table) -> list[SheetColumn]:
    """Take the sample code from the column that an upload would use. If that is in doubt, a user chooses."""
    if any(column.holds == ColumnRole.SAMPLE and column.chosen for column in columns):
        return columns
    index, doubt = find_sample_column(table)
    return [
        SheetColumn(c.index, c.heading, ColumnRole.SAMPLE.value)
        if c.index == index and not doubt
        else replace(c, holds="" if c.holds == ColumnRole.SAMPLE else c.holds)
        for c in columns
    ]


def _with_sample_code(columns: list[SheetColumn], table: Table) -> list[SheetColumn]:
    """If no heading names the sample code, use the first column, unless that only numbers the rows."""
    if any(column.holds == ColumnRole.SAMPLE for column in columns):
        return columns
    free = [
        c
        for c in columns[:2]
        if c.holds in ("", ColumnRole.GROUP, ColumnRole.LOT, ColumnRole.CULTIVAR) and not c.chosen
    ]
    if not (free or code_columns(columns)):
        free = [c for c in columns[:1] if c.attribute and not c.chosen]
    if not free or (free[0].index and table.is_numeric(free[0].index)):
        return columns
    first = free[0]
    counts_rows = table.texts(first.index) == [str(number + 1) for number in range(len(table))]
    if counts_rows and (
        normalize_words(first.heading) in ROW_NUMBER_HEADINGS or not table.is_numeric(free[-1].index)
    ):
        first = free[-1]
    holds = role_in_trial(first, columns, table)
    return [SheetColumn(c.index, c.heading, holds) if c is first else c for c in columns]
