"""Taking a heading such as “Protein 2 (% dm)” apart."""

import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from analysis.readers.tables import fold
from grainqc.samples.models import Analyte

BRACKETS = re.compile(r"[(\[]([^)\]]*)[)\]]")
STATED_MOISTURE = re.compile(
    r"(?:(?:at|@) ?(?=\d))?(\d\d?(?:\.\d+)?) ?% ?(?:m\.?[bc]\.?|moisture(?: basis| content)?|h2o)(?!\w)"
    r"|(?:\bat|@) ?(\d\d?(?:\.\d+)?) ?%"
)
BASES = {
    Analyte.Basis.DRY: re.compile(
        r"(?<!\w)(?:(?:on|in|of) )?(?:dry(?:[ -](?:matter|weight|mass))?(?: basis)?|d\.?[mbws]b?\.?)(?!\w)"
    ),
    Analyte.Basis.AS_IS: re.compile(
        r"(?<!\w)(?:as[ -]?(?:is|received|fed)|wet|fresh|w\.?b\.?|fw)(?: weight)?(?: basis)?(?!\w)"
    ),
}
UNIT = re.compile(
    r"%|‰|(?<=\()(?:fraction|0[-–]1)(?=\))|(?<![\w/])[mμk]?g ?/ ?(?:100 ?g|kg|g|hl)(?!\w)"
    r"|(?<![\w.])(?<!\d )(?:per ?cent(?:age)?|pct|ppm|ppb|[mμk]?g|grams?|lbs?|oz|[mc]m|count|pcs)(?!\w)"
    r"|(?<=\()(?:kernels|grains|n)(?=\))"
)
SAME_UNIT = (
    dict.fromkeys(("percent", "percentage", "pct", "g/100g"), "%")
    | dict.fromkeys(("gram", "grams"), "g")
    | dict.fromkeys(("count", "pcs", "grains", "n"), "kernels")
    | dict.fromkeys(("0-1", "0–1"), "fraction")
    | {"‰": "g/kg", "mg/g": "g/kg", "ppm": "mg/kg", "ppb": "μg/kg", "lbs": "lb"}
)
REPLICATE = re.compile(r"(?:^| )(?:(?:rep|replicate|run|r) )?([1-9]\d?)$")

Basis = str | Decimal  # a number is the moisture, in percent, that values are stated at


@dataclass(frozen=True)
class Wording:
    """The parts of a heading such as “Protein 2 (% dm)”."""

    name: str  # normalized, without the unit, basis and remark
    unit: str
    basis: Basis
    remark: str  # any other text in brackets


def words(text: str) -> str:
    """Return spaced lower-case words: “Head_rice-rate” and “HeadRice rate” give “head rice rate”."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID)", " ", text)
    return " ".join(re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+|[<>]", _with_decimal_points(fold(spaced))))


def unit_key(unit: str) -> str:
    """Return the canonical spelling of a unit."""
    key = fold(unit).replace(" ", "")
    return SAME_UNIT.get(key, key)


@lru_cache(maxsize=4096)
def wording_of(heading: str) -> Wording:
    """Split a heading into its name, unit, moisture basis and remark."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading)
    text = _with_decimal_points(fold(spaced)).replace("_", " ").replace("[", "(").replace("]", ")")
    text = re.sub(r"(?<=\w{3})/(?=(?:%|[mk]?g|[mc]m)$)", " ", text)  # “mass/g”
    basis: Basis = ""
    if stated := STATED_MOISTURE.search(text):
        basis, text = Decimal(stated[1] or stated[2]) or Analyte.Basis.DRY.value, text.replace(stated[0], " ")
    for name, pattern in BASES.items():
        if not basis and pattern.search(text):
            basis, text = name.value, pattern.sub(" ", text)
    unit = ""
    if found := UNIT.search(text):
        unit, text = unit_key(found[0]), f"{text[: found.start()]} {text[found.end() :]}"
    remark = " ".join(BRACKETS.findall(text)).strip(" ,;.")
    if not unit and "/" in remark:
        unit, remark = unit_key(remark), ""
    if REPLICATE.fullmatch(words(remark)):
        text, remark = f"{text} {remark}", ""
    return Wording(words(BRACKETS.sub(" ", text)), unit, basis, remark)


def without_replicate(name: str) -> tuple[str, int | None]:
    """Split a trailing replicate number from a name. The number is None if there is none."""
    found = REPLICATE.search(name)
    return (name[: found.start()], int(found[1])) if found else (name, None)


def _with_decimal_points(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d)", ".", text)
