"""What a sheet's columns probably hold, and which crop it is about."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from analysis.readers.tables import Table, fold
from grainqc.samples.imports.catalogue import Catalogue
from grainqc.samples.imports.columns import REPEATABLE, Column, Holds, blank_columns
from grainqc.samples.imports.conversion import factor_between
from grainqc.samples.imports.known import samples_coded
from grainqc.samples.imports.wording import wording_of, words
from grainqc.samples.milling import PADDY_MASS
from grainqc.samples.models import Crop, Lab, SheetImport

HEADINGS = {  # likeliest first
    Holds.SAMPLE: "sample code, sample id, sample, sample no, sample number, sample name, "
    "sampleid, samples, lab no, lab id, code, barcode, id, name",
    Holds.CROP: "crop, cereal, commodity",
    Holds.CULTIVAR: "cultivar, variety, cultivar name, variety name, genotype, cv",
    Holds.LOT: "lot, lot code, lot id, lot no, lot number, batch, batch no",
    Holds.GROUP: "plot or group, plot, plot id, plot no, plot number, group",
    Holds.RECEIVED: "date received, received, received on, received at, delivery date, intake date",
    Holds.DATE: "date, sample date, sampling date, test date, analysis date",
    Holds.REPLICATE: "replicate, replicate number, replicate no, rep, rep no, repeat",
    Holds.FRACTION: "size fraction, fraction, sieve",
    Holds.CLASS: "defect class, defect, class",
    Holds.ANALYTE: "analyte, parameter, constituent, trait, property, variable, measurement, test",
    Holds.VALUE: "value, result, amount, mass, weight, count, reading",
    Holds.UNIT: "unit, units",
    Holds.BASIS: "basis, moisture basis",
}
ROW_NUMBERS = ("", "no", "nr", "lp", "row", "index")
SAME_CROP = {"maize": "corn", "paddy": "rice", "oat": "oats", "soy": "soybean", "canola": "rapeseed"}
COMMON_CROPS = {"barley", "wheat", "rye", "sorghum", "millet", "triticale", "coffee", *SAME_CROP.values()}
SHEETS_REMEMBERED = 200
ROWS_SAMPLED = 200


def guess_columns(table: Table, catalogue: Catalogue) -> list[Column]:
    """Return the table's columns with their likely roles, from users' earlier choices and the headings."""
    blank = blank_columns(table)
    default_unit = _default_unit(blank, catalogue)
    remembered = _remembered_columns(catalogue)
    columns = []
    for key, column in zip(_heading_keys(blank), blank, strict=True):
        if key in remembered:
            column = replace(remembered[key], index=column.index, heading=column.heading)
        elif target := catalogue.match_heading(column.heading, default_unit):
            holds = Holds.EXAMINED if target.is_examined else Holds.VALUE
            column = Column(column.index, column.heading, holds.value, *target[:3])
        columns.append(column)
    columns = _without_duplicate_values(columns, catalogue)
    for holds, names in HEADINGS.items():
        if holds in REPEATABLE or not any(column.holds == holds for column in columns):
            columns = _assign_role(columns, holds, names.split(", "))
    return _with_sample_code(_without_stray_roles(columns, catalogue), table)


def crop_key(name: str) -> str:
    """Normalize a crop's name, so that synonyms such as maize and corn compare equal."""
    return SAME_CROP.get(words(name), words(name))


def guess_crop(table: Table, columns: Sequence[Column], catalogue: Catalogue) -> Crop | None:
    """Return the crop that the sheet is probably about.

    None if it names several crops, or one that the lab lacks: then the user must choose.
    """
    texts = {column.holds: table.texts(column.index)[:ROWS_SAMPLED] for column in columns}
    names = {fold(name): key for column in columns for name, key in column.names.items()}
    keys = {column.analyte for column in columns}
    for name in set(texts.get(Holds.ANALYTE, [])):
        target = catalogue.match_heading(name)
        keys.add(names.get(fold(name), target.analyte if target else ""))
    of_one_crop = [a for a in catalogue.analytes.values() if a.key in keys and a.crop_id]
    codes = texts.get(Holds.SAMPLE, [])
    crops = {crop_key(crop.name): crop for crop in catalogue.crops.values() if not crop.archived}
    text = " ".join(map(words, [table.name, *(column.heading for column in columns), *codes[:3]]))
    named = set(map(crop_key, text.split())) & {*crops, *COMMON_CROPS}
    clues: list[set[Crop | None]] = [
        {catalogue.crops.get(a.crop_id or 0) for a in of_one_crop if a.built_in},  # milling is of rice
        {crops.get(name) for name in named},
        {catalogue.crops[sample.crop_id] for sample in samples_coded(codes).values()},
        {catalogue.crops.get(a.crop_id or 0) for a in of_one_crop},
    ]
    for clue in clues:
        if len(clue) == 1:
            return clue.pop()
    return None if any(clues) else Lab.current().default_crop


def _heading_keys(columns: Iterable[Column]) -> list[tuple[str, int]]:
    """Return a key for each column: its folded heading, and how many earlier columns have that heading."""
    seen: Counter[str] = Counter()
    keys = []
    for column in columns:
        keys.append((heading := fold(column.heading), seen[heading]))
        seen[heading] += 1
    return keys


def _remembered_columns(catalogue: Catalogue) -> dict[tuple[str, int], Column]:
    """Return the latest choice that a user made for each heading, in imports that were not undone."""
    done = SheetImport.objects.filter(status=SheetImport.Status.IMPORTED).order_by("-imported_at")
    usable = {"", *(key for key, analyte in catalogue.analytes.items() if not analyte.archived)}
    remembered: dict[tuple[str, int], Column] = {}
    for stored in done.values_list("columns", flat=True)[:SHEETS_REMEMBERED]:
        columns = [Column(**column) for column in stored]
        for key, column in zip(_heading_keys(columns), columns, strict=True):
            if column.chosen and column.heading and column.analyte in usable:
                remembered.setdefault(key, column)
    return remembered


def _default_unit(columns: Sequence[Column], catalogue: Catalogue) -> str:
    """Return the unit implied for headings that have none.

    Beside a paddy mass, “Head rice” is a mass. Beside “Kernels examined”, “Sprouted” is a count.
    """
    targets = filter(None, (catalogue.match_heading(column.heading) for column in columns))
    keys = {target.analyte for target in targets if target.is_examined or target.analyte == PADDY_MASS} - {""}
    units = {catalogue.analytes[key].unit for key in keys}
    return units.pop() if len(units) == 1 else ""


def _without_duplicate_values(columns: list[Column], catalogue: Catalogue) -> list[Column]:
    """Where columns give one value in different units or bases, keep those that need least conversion.

    “Protein (as is)” beside “Protein (dm)” is not a replicate.
    """
    by_target: dict[tuple[str, str, str], list[Column]] = defaultdict(list)
    for column in columns:
        if column.holds == Holds.VALUE and column.analyte:
            by_target[column.analyte, column.fraction, column.defect_class].append(column)

    def distance(column: Column) -> tuple:
        analyte, stated = catalogue.analytes[column.analyte], wording_of(column.heading)
        factor = factor_between(stated.unit, analyte.unit)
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
    return [Column(c.index, c.heading) if c in duplicates else c for c in columns]


def _assign_role(columns: list[Column], holds: Holds, names: list[str]) -> list[Column]:
    """Give the role to the unassigned column whose heading comes earliest in `names`."""
    free = {c: wording_of(c.heading).name or words(c.heading) for c in columns if not (c.holds or c.chosen)}
    best = min((c for c in free if free[c] in names), key=lambda c: names.index(free[c]), default=None)
    return [replace(column, holds=holds.value) if column is best else column for column in columns]


def _without_stray_roles(columns: list[Column], catalogue: Catalogue) -> list[Column]:
    """Unassign headings such as “Class”, “Test” or “Weight” if the columns that they need are missing."""
    held = {column.holds for column in columns}
    is_long = any(column.holds == Holds.VALUE and not column.analyte for column in columns)
    unplaced = {catalogue.analytes[c.analyte].scope for c in columns if c.analyte and not c.defect_class}
    if is_long and (Holds.ANALYTE in held or Holds.FRACTION in held or {Holds.CLASS, Holds.EXAMINED} <= held):
        return columns
    stray = {Holds.ANALYTE, Holds.VALUE} | ({Holds.CLASS} - unplaced)
    if sum(bool(column.analyte) for column in columns) != 1:
        stray.add(Holds.UNIT)
    return [
        Column(c.index, c.heading) if c.holds in stray and not (c.analyte or c.chosen) else c for c in columns
    ]


def _with_sample_code(columns: list[Column], table: Table) -> list[Column]:
    """If no heading names the sample code, use the first column, unless that only numbers the rows."""
    if any(column.holds == Holds.SAMPLE for column in columns):
        return columns
    free = [
        c for c in columns[:2] if c.holds in ("", Holds.GROUP, Holds.LOT, Holds.CULTIVAR) and not c.chosen
    ]
    if not free or (free[0].index and table.is_numeric(free[0].index)):
        return columns
    first = free[0]
    counts_rows = table.texts(first.index) == [str(number + 1) for number in range(len(table))]
    if counts_rows and (words(first.heading) in ROW_NUMBERS or not table.is_numeric(free[-1].index)):
        first = free[-1]
    return [replace(column, holds=Holds.SAMPLE.value) if column is first else column for column in columns]
