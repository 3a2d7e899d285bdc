"""Which sample a file is named after."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import chain

from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import Source
from grainqc.captures.uploads import Upload
from grainqc.common.bulk import clone
from grainqc.samples.codes import with_codes
from grainqc.samples.models import Sample

SEPARATORS = "-_ ./"
MAX_CODE_LETTERS = 100

_SEPARATOR = f"[{re.escape(SEPARATORS)}]"
# S12-rep2, S12_scan_2, “S12 (2)”, and the date and time that Lumo adds.
_MARKED_REPLICATE = re.compile(
    rf"(?:{_SEPARATOR}+(?:rep|replicate|scan){_SEPARATOR}?\d+| ?\(\d+\)|_\d{{4}}-\d\d-\d\d_\d\d-\d\d-\d\d)+$",
    re.IGNORECASE,
)
_NUMBERED_REPLICATE = re.compile(rf"{_SEPARATOR}+r?\d\d?$", re.IGNORECASE)


class Matcher:
    """Finds the samples that sources are named after, in a few queries. New samples are returned unsaved."""

    def __init__(self, sources: Iterable[Source], upload: Upload) -> None:
        self.upload = upload
        self.by_code: dict[str, Sample] = {}
        self.by_tokens: dict[tuple[str, ...], list[Sample]] = defaultdict(list)
        names = {_normalize_name(source.sample_name) for source in sources}
        self._load_samples(names)
        inexact = (name for name in names if name.casefold() not in self.by_code)
        self._load_samples(
            {re.sub(_SEPARATOR, "", form) for name in inexact for form in _name_variants(name)}, SEPARATORS
        )

    def sample_for(self, source: Source) -> Sample:
        """Return the sample whose code is the source's name, else the only near match, else a new sample."""
        name = _normalize_name(source.sample_name)
        if exact := self.by_code.get(name.casefold()):
            return exact
        whole, unmarked, unnumbered = _name_variants(name)
        candidates = {
            sample.code: sample
            for form in (whole, unmarked, unnumbered)
            for sample in self.by_tokens.get(_code_tokens(form), [])
            # In a table of new samples, 7 and 7-1 are different samples.
            if sample.pk or not source.table or form == unmarked or self.upload.numbered_replicates
        }
        if len(candidates) > 1:
            names = {"file": source.name, "codes": ", ".join(sorted(candidates))}
            raise BadInputError(
                _("%(file)s: the name fits several samples (%(codes)s). Give it the exact code.") % names
            )
        if candidates:
            return next(iter(candidates.values()))
        if not self.upload.create_in:
            names = {"file": source.name, "code": name}
            raise BadInputError(_("%(file)s: there is no sample “%(code)s”.") % names)
        return self._add(unnumbered if self.upload.numbered_replicates else unmarked, source)

    def _load_samples(self, names: set[str], ignoring: str = "") -> None:
        for sample in chain.from_iterable(with_codes(Sample.objects.all(), names, ignoring)):
            self._index(sample)

    def _index(self, sample: Sample) -> None:
        if self.by_code.setdefault(sample.code.casefold(), sample) is sample:
            self.by_tokens[_code_tokens(sample.code)].append(sample)

    def _add(self, code: str, source: Source) -> Sample:
        if not 0 < len(code) <= MAX_CODE_LETTERS:
            names = {"file": source.name, "most": MAX_CODE_LETTERS}
            raise BadInputError(_("%(file)s: a sample's code has 1 to %(most)d characters.") % names)
        sample = clone(self._prototype)
        sample.code = code
        self._index(sample)
        return sample

    @cached_property
    def _prototype(self) -> Sample:
        sample = Sample(crop=self.upload.create_in)
        sample.clean()
        return sample


def _normalize_name(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip()  # macOS writes é as two characters


def _name_variants(name: str) -> tuple[str, str, str]:
    """Return the name, the name without a replicate suffix such as -rep2, and without a bare number too.

    The bare number is removed only if the name had no “rep” or “scan” suffix.
    """
    unmarked = _MARKED_REPLICATE.sub("", name)
    numbered = not re.search(r"rep|scan", name[len(unmarked) :], re.IGNORECASE)
    unnumbered = _NUMBERED_REPLICATE.sub("", unmarked) if numbered else unmarked
    return name, unmarked, unnumbered


def _code_tokens(code: str) -> tuple[str, ...]:
    """Split a code into tokens that are equal for S-12 and s12, but not for S1-2 and S12."""
    return tuple(re.findall(rf"\d+|[^\d{re.escape(SEPARATORS)}]", code.casefold()))
