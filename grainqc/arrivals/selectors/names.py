"""Read a sample, a lot and a size fraction from a file's name and its folders."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.arrivals.selectors.benches import Placement
from grainqc.captures.services.upload_planning import SEPARATORS, code_tokens, name_variants, normalize_name
from grainqc.common.caseless import fold
from grainqc.samples.imports.headings import Catalogue
from grainqc.samples.models import Lot, Sample, SizeFraction
from grainqc.samples.selectors import filter_by_codes

MAX_WORDS_IN_CODE = 4
RECENT_CODES = 200
# Short words that scanners and cameras put before their counter. Others, as in B-7, start a code.
COUNTER_WORDS = {"img", "dsc", "pic", "scn", "doc", "pxl", "dcp", "cam", "rep", "at", "am", "pm", "t", "z"}

_WORD_BREAK = re.compile(r"[_ ]+")
_APERTURE = re.compile(r"\d[.,]\d\d?(mm)?")
_SHORT_CODE = re.compile(r"(?<![^\W\d_])([^\W\d_]{1,3})[-_ .]?\d")


class FileName(NamedTuple):
    """The parts of a file's path that can say where it belongs."""

    folders: tuple[str, ...]  # from the watched folder down
    stem: str

    @classmethod
    def of(cls, path: str, stem: str) -> "FileName":
        return cls(PurePosixPath(normalize_name(path)).parts[:-1], normalize_name(stem))


class NameReader:
    """Finds the samples and lots in many names with a few queries."""

    def __init__(self, names: Iterable[FileName]) -> None:
        self._names = list(names)

    def place(self, name: FileName, bench: Placement) -> Placement:
        """Return the sample in the name or, if the name has no code, the answer of the bench."""
        stem = self.without_fraction(name.stem)
        whole = self._find(name.stem, exact=True) or self._find(stem)
        in_folders = [record for folder in name.folders[1:] for record in self._find_within(folder)]
        found = whole or self._find_within(stem)
        if not found and (self._has_shape_of_code(stem) if in_folders else self._looks_like_code(stem)):
            reason = _("there is no sample “%s”.") % stem
            return Placement(reason=reason, suggestions=bench.suggestions)
        # A bare number or word may be the scanner's counter, a date or a remark that only looks like a code.
        found += [record for record in in_folders if not (found and _is_bare(record.code))]
        if not found:
            unknown = [folder for folder in name.folders[1:] if self._has_shape_of_code(folder)]
            reason = _("there is no sample “%s”.") % unknown[0] if unknown else ""
            return Placement(reason=reason, suggestions=bench.suggestions) if unknown else bench
        samples = _samples_of(found)
        suggestions = list(dict.fromkeys([*samples, *bench.suggestions]))
        if not samples:
            return Placement(reason=_("Lot %s has no sample.") % found[0], suggestions=suggestions)
        if len(samples) > 1:
            if len(found) == 1 and bench.sample in samples:  # a lot, one of whose samples was open
                return bench
            codes = ", ".join(sorted(sample.code for sample in samples))
            reason = _("the name matches several samples (%s). Give it the exact code.") % codes
            return Placement(reason=reason, suggestions=suggestions)
        may_be_chance = not whole or (len(suggestions) > 1 and found[0].code.isdecimal())
        if may_be_chance and all(_is_bare(record.code) for record in found) and bench.sample != samples[0]:
            reason = _("It is not clear whether “%s” in the name means that sample.") % found[0].code
            return Placement(reason=reason, suggestions=suggestions)
        return Placement(samples[0], suggestions=samples)

    def exact(self, code: str) -> Sample | None:
        """Return the sample with this code, or the only sample of the lot with this code."""
        samples = _samples_of(self._find(code, exact=True))
        return samples[0] if len(samples) == 1 else None

    def fraction(self, name: FileName, sample: Sample) -> SizeFraction | None:
        """Return the fraction that the name or a folder gives. Raise `BadInputError` if it is not clear."""
        own = [] if fold(name.stem) == fold(sample.code) else self._fraction_words(name.stem)
        words = [word for word in own if word not in _WORD_BREAK.split(sample.code)]
        words += [folder for folder in name.folders if self._is_fraction(folder)]
        fractions = {self._catalogue.find_fraction(word, sample.sieve_set_id): word for word in words}
        if None in fractions:
            names = {"sample": sample, "word": fractions[None]}
            raise BadInputError(_("Sample %(sample)s has no fraction “%(word)s”.") % names)
        if len(fractions) > 1:
            raise BadInputError(_("The name and the folder give more than one fraction."))
        return next(iter(fractions), None)

    def without_fraction(self, stem: str) -> str:
        for word in self._fraction_words(stem):
            stem = re.sub(rf"(^|[-_ ]+){re.escape(word)}(?=$|[_ ])", "", stem)
        return stem.strip("_ ")

    def _fraction_words(self, stem: str) -> list[str]:
        """Return the parts of a name that are fractions, such as “pan”, “2.5” or “over 2.8 mm”."""
        words = []
        for part in stem.split("_"):
            tail = part.rpartition("-")[2]
            for choices in ([part], part.split(), [tail] if tail.isalpha() else []):
                if fitting := list(filter(self._is_fraction, choices)):
                    words += fitting
                    break
        return words

    def _is_fraction(self, text: str) -> bool:
        if text.isdecimal():  # a replicate's number, even where a sieve has 2 mm
            return False
        sets = {fraction.sieve_set_id for fraction in self._catalogue.fractions}
        return bool(_APERTURE.fullmatch(text)) or any(
            self._catalogue.find_fraction(text, one) for one in sets
        )

    def _find(self, text: str, exact: bool = False) -> list[Any]:
        """Return the samples and lots that the text names, with or without a replicate's suffix."""
        forms = name_variants(text)
        fitting = [record for form in forms for record in self._records.get(code_tokens(form), [])]
        same = [record for record in fitting if fold(record.code) == fold(text)]
        if same or exact:
            return [record for record in same if isinstance(record, Sample)] or same
        return _without_own_lots(list(dict.fromkeys(fitting)))

    def _find_within(self, text: str) -> list[Any]:
        """Return the samples and lots among the words of the text. A longer code hides one within it."""
        found: dict[range, list[Any]] = {}
        for span, run in _runs(text):
            if any(span.start in other and span[-1] in other for other in found):
                continue
            if records := self._find(run, exact=True) or self._records.get(code_tokens(run)):
                found[span] = records
        records = list(dict.fromkeys(chain.from_iterable(found.values())))
        return [record for record in records if not _is_bare(record.code)] or records

    def _looks_like_code(self, stem: str) -> bool:
        """Whether the name seems to be of a sample that is mistyped or not registered yet."""
        short_words = {fold(word) for word in _SHORT_CODE.findall(stem)}
        return bool(short_words - COUNTER_WORDS) or self._has_shape_of_code(stem)

    def _has_shape_of_code(self, text: str) -> bool:
        parts = (run for _span, run in _runs(text) if not _is_bare(run))
        return any(_shape(form) in self._shapes for part in (text, *parts) for form in name_variants(part))

    @cached_property
    def _shapes(self) -> set[tuple[str, ...]]:
        recent = (model.objects.values_list("code", flat=True)[:RECENT_CODES] for model in (Sample, Lot))
        return set(map(_shape, chain.from_iterable(recent)))

    @cached_property
    def _catalogue(self) -> Catalogue:
        return Catalogue()

    @cached_property
    def _records(self) -> dict[tuple[str, ...], list[Any]]:
        """The samples and lots that any of the names may mean, by the tokens of their codes."""
        texts = {text for name in self._names for text in (name.stem, *name.folders[1:])}
        texts |= {self.without_fraction(name.stem) for name in self._names}
        forms = {
            form for text in texts for form in (*name_variants(text), *(run for _span, run in _runs(text)))
        }
        codes = {"".join(code_tokens(form)) for form in forms}
        records = defaultdict(list)
        for model in (Sample, Lot):
            for record in set(chain.from_iterable(filter_by_codes(model.objects.all(), codes, SEPARATORS))):
                records[code_tokens(record.code)].append(record)
        return records


def _runs(text: str) -> list[tuple[range, str]]:
    """Return the runs of words in the text with their places, longest first."""
    words = _WORD_BREAK.split(text)
    return [
        (range(start, start + length), "_".join(words[start : start + length]))
        for length in range(MAX_WORDS_IN_CODE, 0, -1)
        for start in range(len(words) - length + 1)
    ]


def _is_bare(code: str) -> bool:
    return code.isdecimal() or code.isalpha()


def _shape(code: str) -> tuple[str, ...]:
    """Return what the codes of one series share: their letters or, with none, their numbers' lengths."""
    tokens = code_tokens(code)
    has_letters = not all(token.isdecimal() for token in tokens)
    return tuple("#" * (1 if has_letters else len(token)) if token.isdecimal() else token for token in tokens)


def _without_own_lots(records: list[Any]) -> list[Any]:
    """Drop the lots of the samples: L_2 is sample L/2 if there is one, and else the lot's second scan."""
    lots = {record.lot_id for record in records if isinstance(record, Sample)}
    return [record for record in records if isinstance(record, Sample) or record.pk not in lots]


def _samples_of(records: list[Any]) -> list[Sample]:
    groups = (
        [record] if isinstance(record, Sample) else record.samples.filter(archived=False)
        for record in _without_own_lots(records)
    )
    return list(dict.fromkeys(chain.from_iterable(groups)))
