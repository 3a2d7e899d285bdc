"""Which pipeline a file is for, where several take such files, as both kernels and flour take pictures."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import PurePath

from django.db.models import Count
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.extraction import Source
from analysis.pipeline import Pipeline, pipelines
from grainqc.captures.instruments import usual_pipeline
from grainqc.captures.matching import Matcher
from grainqc.captures.models import Capture, Instrument
from grainqc.captures.uploads import Upload

HABIT = 10  # fewer captures may only be a trial of the pipeline


class Kinds:
    """Chooses the pipeline for single-file sources, where several accept them: kernels and flour, say.

    It queries the database only if neither the upload nor the file's name says which.
    """

    def __init__(self, sources: Sequence[Source], upload: Upload) -> None:
        self.sources, self.upload = sources, upload
        self.chosen = upload.pipeline or (upload.instrument.pipeline if upload.instrument else "")
        single = (pipeline for pipeline in pipelines().values() if not pipeline.group)
        default = usual_pipeline(None)
        self.single = sorted(single, key=lambda pipeline: pipeline.key != default)  # the default first

    def choose(self, source: Source) -> Pipeline:
        if self.chosen and not pipelines()[self.chosen].group:
            return pipelines()[self.chosen]  # whatever its suffix: the content decides
        fitting = self._accepting_suffix(source)
        words = re.findall("[a-z]+", source.name.lower())
        if named := [pipeline for pipeline in fitting if pipeline.key in words]:
            return named[0]
        crop_default = self._crop_default_for(source)
        return max(
            fitting,
            key=lambda pipeline: (pipeline.key in self._with_instruments, pipeline.key == crop_default),
        )

    def _accepting_suffix(self, source: Source) -> list[Pipeline]:
        suffix = PurePath(source.name).suffix.lower()
        if not (fitting := [pipeline for pipeline in self.single if suffix in pipeline.suffixes]):
            cause = _("%s: not a picture, an ENVI cube (a header and a data file), a table or a zip.")
            raise BadInputError(cause % source.name)
        if self.chosen:
            kinds = _(" or ").join(sorted(f"“{pipeline.title}”" for pipeline in fitting))
            names = {"file": source.name, "chosen": pipelines()[self.chosen].title, "kinds": kinds}
            raise BadInputError(_("%(file)s: this is no “%(chosen)s”. Send it as %(kinds)s.") % names)
        return fitting

    def _crop_default_for(self, source: Source) -> str | None:
        if self._crop_defaults:
            with suppress(BadInputError):  # it has no sample, for which it is refused later
                return self._crop_defaults.get(
                    (self.upload.sample or self._matcher.sample_for(source)).crop_id
                )
        return None

    @cached_property
    def _with_instruments(self) -> set[str]:
        return set(Instrument.objects.filter(archived=False).values_list("pipeline", flat=True))

    @cached_property
    def _crop_defaults(self) -> dict[int, str]:
        """By crop id, the pipeline that the crop's captures all use, where that is not the default one."""
        default, *others = (pipeline.key for pipeline in self.single)
        captures = Capture.objects.filter(archived=False).order_by()
        counted = captures.filter(instrument__pipeline__in=others).values_list("sample__crop", "pipeline")
        by_crop = defaultdict(list)
        for crop, key, count in counted.annotate(Count("id")):
            by_crop[crop].append((key, count))
        return {
            crop: key
            for crop, ((key, count), *other_pipelines) in by_crop.items()
            if count >= HABIT
            and not (other_pipelines or captures.filter(sample__crop=crop, pipeline=default).exists())
        }

    @cached_property
    def _matcher(self) -> Matcher:
        return Matcher(self.sources, self.upload)
