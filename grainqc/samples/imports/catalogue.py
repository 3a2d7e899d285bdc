"""The lab's analytes, sieves and classes, found by the words that sheets use for them."""

from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from typing import NamedTuple

from grainqc.samples.imports.conversion import factor_between
from grainqc.samples.imports.wording import BRACKETS, without_replicate, wording_of, words
from grainqc.samples.models import Analyte, Crop, DefectClass, SizeFraction
from grainqc.samples.models.values import DAMAGE_COUNT, DAMAGE_MASS, SIEVE_MASS

ALIASES = {
    "moisture": "moist, mc, h 2 o, water, humidity",
    "protein": "prot, crude protein",
    "germination": "germ, ge, germinative energy",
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
IDLE_WORDS = {"content", "of", "in", "the"}
SIEVE_WORDS = {"sieve", "sieved", "screen", "fraction", "mass", "mm", "over", "above", "on", "to", ">"}
UNDER_WORDS = {"<", "under", "below", "through"}
DAMAGE_WORDS = {"damage", "mass", "kernels", "grains", "number", "no"}
EXAMINED_WORDS = {"examined", "amount"}


class Place(NamedTuple):
    """The analyte key, fraction and defect class that a heading names.

    For an amount examined, the analyte may be blank.
    """

    analyte: str
    fraction: str = ""
    defect_class: str = ""
    is_examined: bool = False


class Catalogue:
    """The lab's crops, analytes, size fractions and defect classes, found by the names that sheets use."""

    def __init__(self) -> None:
        self.crops = {crop.pk: crop for crop in Crop.objects.select_related("sieve_set")}
        self.analytes = {analyte.key: analyte for analyte in Analyte.objects.all()}
        self.fractions = list(SizeFraction.objects.filter(archived=False))
        self.classes = list(DefectClass.objects.filter(archived=False))
        self._exact: dict[str, Analyte] = {}
        self._loose: dict[str, list[Analyte]] = defaultdict(list)
        for analyte in self.analytes.values():
            if not analyte.archived:
                self._exact |= dict.fromkeys(map(words, (analyte.key, analyte.name)), analyte)
                aliases = ALIASES.get(analyte.key, analyte.key).split(", ")
                for name in {
                    _core_name(wording_of(name).name) for name in (analyte.key, analyte.name, *aliases)
                }:
                    self._loose[name].append(analyte)
        self._loose.pop("", None)

    def match_heading(self, heading: str, default_unit: str = "") -> Place | None:
        """Return what the heading names, or None.

        `default_unit` decides between analytes where a heading such as “Head rice” or “Sprouted” has no unit.
        """
        if exact := self._exact.get(words(heading)):
            return Place(exact.key)
        parsed, named = wording_of(heading), self._exact.get(words(BRACKETS.sub(" ", heading)))
        unit = parsed.unit or default_unit

        def fit(analyte: Analyte) -> tuple[bool, bool, bool]:
            converts = factor_between(unit, analyte.unit) is not None
            return converts, analyte.basis == parsed.basis != "", analyte == named

        for name in dict.fromkeys((parsed.name, without_replicate(parsed.name)[0])):
            if candidates := self._loose.get(_core_name(name), [named] if named else []):
                return Place(max(candidates, key=fit).key)
            if place := self._match_damage_or_sieve(_core_name(f"{name} {words(parsed.remark)}"), unit):
                return place
        return None

    def find_fraction(self, text: str, sieve_set_id: int | None) -> SizeFraction | None:
        return _match_fraction(words(text), [f for f in self.fractions if f.sieve_set_id == sieve_set_id])

    def find_defect_class(self, text: str, crop_id: int) -> DefectClass | None:
        return next((c for c in self.classes if c.crop_id == crop_id and words(c.name) == words(text)), None)

    def _match_damage_or_sieve(self, name: str, unit: str) -> Place | None:
        defects = (
            c for c in self.classes if not c.is_sound and f" {_core_name(words(c.name))} " in f" {name} "
        )
        defect = max(defects, key=lambda defect: len(defect.name), default=None)
        rest = (name.replace(_core_name(words(defect.name)), " ", 1) if defect else name).split()
        if not defect and "examined" not in rest:
            fraction = _match_fraction(name, self.fractions)
            return Place(SIEVE_MASS, fraction.name) if fraction else None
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
        return Place(key, fraction.name if fraction else "", defect.name if defect else "", not defect)


def _core_name(name: str) -> str:
    """Drop stop words from a normalized name, and replace “weight” by “mass”."""
    same = ("mass" if word in ("weight", "wt") else word for word in name.split())
    return " ".join(word for word in same if word not in IDLE_WORDS)


def _match_fraction(name: str, fractions: Iterable[SizeFraction]) -> SizeFraction | None:
    """Find a size fraction by its name or by its apertures, such as “> 2.8”, “2.5–2.8 mm” or “< 2.2”."""
    tokens = [word for word in _core_name(name).split() if word not in SIEVE_WORDS]
    sets: dict[int, dict[Decimal, SizeFraction]] = defaultdict(dict)
    for fraction in fractions:
        if tokens and tokens == [
            word for word in _core_name(words(fraction.name)).split() if word not in SIEVE_WORDS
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
