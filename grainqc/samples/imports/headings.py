"""Parse column headings, and match them to the lab's analytes, size fractions and defect classes."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from analysis.readers.tables import normalise_text
from grainqc.samples.models import (
    DAMAGE_COUNT,
    DAMAGE_MASS,
    SIEVE_MASS,
    Analyte,
    Attribute,
    Crop,
    DefectClass,
    SizeFraction,
)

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
UNIT_ALIASES = (
    dict.fromkeys(("percent", "percentage", "pct", "g/100g"), "%")
    | dict.fromkeys(("gram", "grams"), "g")
    | dict.fromkeys(("count", "pcs", "grains", "n"), "kernels")
    | dict.fromkeys(("0-1", "0–1"), "fraction")
    | {"‰": "g/kg", "mg/g": "g/kg", "ppm": "mg/kg", "ppb": "μg/kg", "lbs": "lb"}
)
REPLICATE = re.compile(r"(?:^| )(?:(?:rep|replicate|run|r) )?([1-9]\d?)$")

MoistureBasis = str | Decimal  # a number is the moisture, in percent, that values are stated at

UNIT_SCALES = (
    {"kg": "1000", "g": "1", "mg": "0.001"},
    {"fraction": "100", "%": "1", "g/kg": "0.1", "mg/kg": "1e-4", "μg/kg": "1e-7"},
)

ANALYTE_ALIASES = {
    "moisture": "moist, mc, h 2 o, water, humidity",
    "protein": "prot, crude protein",
    "germination": "germ, ge, germinative energy",
    "germinative_capacity": "germination capacity, viability",
    "test_weight": "specific weight, hectolitre weight, hectoliter weight, hlw",
    "falling_number": "hagberg, hagberg falling number, hfn",
    "DON": "vomitoxin",
    "BRR": "brown rice, brown rice yield, brown rice recovery, bry, husking yield",
    "MRR": "milled rice, milled rice yield, milling recovery, milling yield, mry, total milled rice",
    "HRR": "head rice, head rice yield, head rice recovery, hry, phr",
    "paddy_mass": "paddy, rough rice, rough rice mass, cleaned paddy",
    "brown_mass": "brown, brown rice",
    "milled_mass": "milled, milled rice, white rice, white rice mass",
    "head_mass": "head, head rice",
    "test_portion": "portion, portion mass, sample mass",
    "off_odour": "off odor",
}
STOP_WORDS = {"content", "of", "in", "the"}
SIEVE_WORDS = {"sieve", "sieved", "screen", "fraction", "mass", "mm", "over", "above", "on", "to", ">"}
UNDER_WORDS = {"<", "under", "below", "through"}
DAMAGE_WORDS = {"damage", "mass", "kernels", "grains", "number", "no"}
EXAMINED_WORDS = {"examined", "amount"}


@dataclass(frozen=True)
class ParsedHeading:
    """The parts of a heading such as “Protein 2 (% dm)”."""

    name: str  # normalized, without the unit, basis and remark
    unit: str
    basis: MoistureBasis
    remark: str  # any other text in brackets


def normalize_words(text: str) -> str:
    """Return spaced lower-case words: “Head_rice-rate” and “HeadRice rate” give “head rice rate”."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z]|ID)", " ", text)
    return " ".join(re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+|[<>]", _with_decimal_points(normalise_text(spaced))))


def unit_key(unit: str) -> str:
    """Return the canonical spelling of a unit."""
    key = normalise_text(unit).replace(" ", "")
    return UNIT_ALIASES.get(key, key)


@lru_cache(maxsize=4096)
def parse_heading(heading: str) -> ParsedHeading:
    """Split a heading into its name, unit, moisture basis and remark."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", heading)
    text = _with_decimal_points(normalise_text(spaced)).replace("_", " ").replace("[", "(").replace("]", ")")
    text = re.sub(r"(?<=\w{3})/(?=(?:%|[mk]?g|[mc]m)$)", " ", text)  # “mass/g”
    basis: MoistureBasis = ""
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
    if REPLICATE.fullmatch(normalize_words(remark)):
        text, remark = f"{text} {remark}", ""
    return ParsedHeading(normalize_words(BRACKETS.sub(" ", text)), unit, basis, remark)


def split_replicate(name: str) -> tuple[str, int | None]:
    """Split a trailing replicate number from a name. The number is None if there is none."""
    found = REPLICATE.search(name)
    return (name[: found.start()], int(found[1])) if found else (name, None)


def _with_decimal_points(text: str) -> str:
    return re.sub(r"(?<=\d),(?=\d)", ".", text)


def unit_factor(stated: str, wanted: str) -> Decimal | None:
    """Return the factor from the stated to the wanted unit: 1 if either is blank, None if incompatible."""
    wanted = unit_key(wanted)
    if not stated or not wanted or stated == wanted:
        return Decimal(1)
    sizes = next((sizes for sizes in UNIT_SCALES if stated in sizes and wanted in sizes), None)
    return Decimal(sizes[stated]) / Decimal(sizes[wanted]) if sizes else None


class ValueTarget(NamedTuple):
    """The analyte key, fraction and defect class that a heading names.

    For an amount examined, the analyte may be blank.
    """

    analyte: str
    fraction: str = ""
    defect_class: str = ""
    is_examined: bool = False


class Catalogue:
    """The lab's crops, analytes, attributes, size fractions and defect classes, by the names in sheets."""

    def __init__(self) -> None:
        self.crops = {crop.pk: crop for crop in Crop.objects.select_related("sieve_set")}
        self.analytes = {analyte.key: analyte for analyte in Analyte.objects.all()}
        self.attributes = {attribute.key: attribute for attribute in Attribute.objects.all()}
        self.fractions = list(SizeFraction.objects.filter(archived=False))
        self.classes = list(DefectClass.objects.filter(archived=False))
        self._exact: dict[str, Analyte] = {}
        self._loose: dict[str, list[Analyte]] = defaultdict(list)
        for analyte in self.analytes.values():
            if not analyte.archived:
                self._exact |= dict.fromkeys(map(normalize_words, (analyte.key, analyte.name)), analyte)
                aliases = ANALYTE_ALIASES.get(analyte.key, analyte.key).split(", ")
                for name in {
                    _core_name(parse_heading(name).name) for name in (analyte.key, analyte.name, *aliases)
                }:
                    self._loose[name].append(analyte)
        self._loose.pop("", None)

    def match_heading(self, heading: str, default_unit: str = "") -> ValueTarget | None:
        """Return what the heading names, or None.

        `default_unit` decides between analytes where a heading such as “Head rice” or “Sprouted” has no unit.
        """
        if exact := self._exact.get(normalize_words(heading)):
            return ValueTarget(exact.key)
        parsed, named = parse_heading(heading), self._exact.get(normalize_words(BRACKETS.sub(" ", heading)))
        unit = parsed.unit or default_unit

        def fit(analyte: Analyte) -> tuple[bool, bool, bool]:
            converts = unit_factor(unit, analyte.unit) is not None
            return converts, analyte.basis == parsed.basis != "", analyte == named

        for name in dict.fromkeys((parsed.name, split_replicate(parsed.name)[0])):
            if candidates := self._loose.get(_core_name(name), [named] if named else []):
                return ValueTarget(max(candidates, key=fit).key)
            if place := self._match_damage_or_sieve(
                _core_name(f"{name} {normalize_words(parsed.remark)}"), unit
            ):
                return place
        return None

    def find_attribute(self, heading: str) -> Attribute | None:
        name = normalize_words(heading) or heading
        named = (a for a in self.attributes.values() if name in map(normalize_words, (a.key, a.name)))
        return next(named, None) or next((a for a in self.attributes.values() if a.name == heading), None)

    def find_fraction(self, text: str, sieve_set_id: int | None) -> SizeFraction | None:
        return _match_fraction(
            normalize_words(text), [f for f in self.fractions if f.sieve_set_id == sieve_set_id]
        )

    def find_defect_class(self, text: str, crop_id: int) -> DefectClass | None:
        return next(
            (
                c
                for c in self.classes
                if c.crop_id == crop_id and normalize_words(c.name) == normalize_words(text)
            ),
            None,
        )

    def _match_damage_or_sieve(self, name: str, unit: str) -> ValueTarget | None:
        defects = (
            c
            for c in self.classes
            if not c.is_sound and f" {_core_name(normalize_words(c.name))} " in f" {name} "
        )
        defect = max(defects, key=lambda defect: len(defect.name), default=None)
        rest = (name.replace(_core_name(normalize_words(defect.name)), " ", 1) if defect else name).split()
        if not defect and "examined" not in rest:
            fraction = _match_fraction(name, self.fractions)
            return ValueTarget(SIEVE_MASS, fraction.name) if fraction else None
        where = " ".join(word for word in rest if word not in DAMAGE_WORDS | EXAMINED_WORDS)
        fraction = _match_fraction(where, self.fractions)
        if where and not fraction:
            return None
        if "mass" in rest or unit not in ("", "kernels"):
            key = DAMAGE_MASS
        else:
            key = DAMAGE_COUNT if unit or (not defect and {"kernels", "grains"} & {*rest}) else ""
        if defect and not key:
            return None
        return ValueTarget(key, fraction.name if fraction else "", defect.name if defect else "", not defect)


def _core_name(name: str) -> str:
    """Drop stop words from a normalized name, and replace “weight” by “mass”."""
    same = ("mass" if word in ("weight", "wt") else word for word in name.split())
    return " ".join(word for word in same if word not in STOP_WORDS)


def _match_fraction(name: str, fractions: Iterable[SizeFraction]) -> SizeFraction | None:
    """Find a size fraction by its name or by its apertures, such as “> 2.8”, “2.5–2.8 mm” or “< 2.2”."""
    tokens = [word for word in _core_name(name).split() if word not in SIEVE_WORDS]
    sets: dict[int, dict[Decimal, SizeFraction]] = defaultdict(dict)
    for fraction in fractions:
        if tokens and tokens == [
            word for word in _core_name(normalize_words(fraction.name)).split() if word not in SIEVE_WORDS
        ]:
            return fraction
        sets[fraction.sieve_set_id][fraction.aperture_mm] = fraction
    sizes = sorted(Decimal(word) for word in tokens if word[0].isdecimal())
    others = {word for word in tokens if not word[0].isdecimal()}
    for sieves in sets.values():
        apertures = sorted(sieves)
        if not sizes or sizes[0] not in sieves:
            continue
        first = apertures.index(sizes[0])
        if not others and sizes == apertures[first : first + len(sizes)] and len(sizes) <= 2:
            return sieves[sizes[0]]
        if others <= UNDER_WORDS and sizes == apertures[1:2]:
            return sieves[apertures[0]]
    return None
