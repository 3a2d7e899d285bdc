"""The scanned test portion: every object that counts towards a sample's results, as the review takes it."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from analysis.learning.contamination.recall import Scores
from analysis.learning.contamination.review import Review, audit_keys, audit_mask
from analysis.learning.contamination.shares import UNKNOWN, Kernels
from analysis.learning.oddness import Points, oddness, standardise
from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture, Extraction
from grainqc.captures.selectors import UNLABELLED, measurements_of
from grainqc.results.models import Prediction
from grainqc.results.selectors.predictions import object_predictions
from grainqc.results.selectors.track_records import SOUND_INDEX, track_record

if TYPE_CHECKING:
    from grainqc.results.selectors.objects import SampleObjects


class ScannedPortion:
    """The counted objects of a sample, followed by the doubtful ones that a person gave a class.

    Each array has a row for each of them. `class_index` numbers the classes by their ids, and merges those
    with the same number.
    """

    def __init__(self, objects: "SampleObjects", class_index: Mapping[int, int]) -> None:
        self.objects, self.class_index = objects, class_index
        self.rows = np.flatnonzero(objects.counted)  # in `objects`
        self._kept = [found for found in objects.doubtful if found.label > UNLABELLED]
        self.scan = self._join(objects.scan, [objects.captures.index(found.capture) for found in self._kept])
        self.labels = self._indices(self._join(objects.labels, [found.label for found in self._kept]))

    @cached_property
    def review(self) -> Review:
        objects = self.objects
        scans = [_points_and_oddness(capture.extraction) for capture in objects.captures]
        width = min((points.shape[1] for points, _ in scans), default=0)
        points = np.concatenate(
            [np.empty((0, width), np.float32), *(points[:, :width] for points, _ in scans)]
        )
        keys = objects.join(lambda c: audit_keys(c.pk, measurements_of(c.extraction).positions), np.uint64)
        return Review(
            sample_number=objects.sample.pk,
            keys=self._join(keys, np.iinfo(np.uint64).max),
            labels=self.labels,
            sound=SOUND_INDEX,
            points=self._join(points, 0),
            oddness=self._join(np.concatenate([[], *(odd for _, odd in scans)]), 1),
            suspicion=self._join(objects.join(self._suspicion, float), 0),
            scores=list(self.scores.values()),
        )

    @cached_property
    def scores(self) -> dict[tuple[ModelVersion, str], Scores]:
        """The predictions that have validation scores, by model and by the kind of outlines."""
        alike: dict[tuple[ModelVersion, str], dict[int, Prediction]] = {}
        for scan, capture in enumerate(self.objects.captures):
            if capture.role == Capture.Role.PORTION and (made := self.objects.trusted_prediction(capture)):
                assert capture.extraction
                alike.setdefault((made.model, capture.extraction.outline_method), {})[scan] = made
        scores = {}
        for (model, method), predictions in alike.items():
            first = min(predictions.values(), key=lambda made: made.pk)
            if record := track_record(self.objects.sample, first, method, self.class_index):
                probabilities = np.full((len(self.objects), len(model.class_ids)), np.nan)
                for scan, made in predictions.items():
                    probabilities[self.objects.scan == scan] = object_predictions(made).probabilities
                scores[model, method] = Scores(self._join(probabilities, np.nan), record)
        return scores

    def kernels(self, fraction_id: int | None) -> Kernels | None:
        """Return the kernels of one fraction, with the predictions of the model that predicted most scans."""
        objects = self.objects
        scans = {
            scan: capture
            for scan, capture in enumerate(objects.captures)
            if capture.fraction_id == fraction_id and capture.role == Capture.Role.PORTION
        }
        if not len(rows := np.flatnonzero(np.isin(self.scan, list(scans)))):
            return None
        one_unit = len(set(objects.units("area")[objects.counted & np.isin(objects.scan, list(scans))])) == 1
        areas = self._join(objects.column("area"), [found.area for found in self._kept])
        validated = [Scores(one.probabilities[rows], one.record) for one in self.review.scores]
        calls, confusion = self._calls(scans, rows)
        return Kernels(
            sizes=areas[rows] if one_unit else np.ones(len(rows)),
            labels=self.labels[rows],
            audited=audit_mask(self.review.keys, self.labels != UNKNOWN)[rows],
            calls=calls,
            confusion=confusion,
            excluded=sum(capture.excluded_count for capture in scans.values()),
            scores=max(
                (s for s in validated if s.predicted.any()), key=lambda s: s.predicted.sum(), default=None
            ),
            oddness=self.review.oddness[rows],
            rows=rows,
        )

    def _calls(
        self, scans: Mapping[int, Capture], rows: NDArray[np.intp]
    ) -> tuple[NDArray[np.int64], NDArray[np.float64]] | tuple[None, None]:
        """Return the classes that one model predicted for these rows, and its confusion matrix."""
        objects, class_index = self.objects, self.class_index
        models = {scan: made.model for scan, c in scans.items() if (made := objects.trusted_prediction(c))}
        usable = Counter(model for model in models.values() if set(model.class_ids) <= class_index.keys())
        if not usable:
            return None, None
        model = usable.most_common(1)[0][0]
        by_model = np.isin(self.scan[rows], [scan for scan, own in models.items() if own == model])
        calls = np.where(by_model, self._indices(self._join(objects.calls, 0)[rows]), UNKNOWN)
        indices, count = (
            [class_index[class_id] for class_id in model.class_ids],
            max(class_index.values()) + 1,
        )
        confusion = np.zeros((count, count))
        np.add.at(confusion, np.ix_(indices, indices), model.report["classification"][0]["confusion"])
        return calls, confusion

    def _suspicion(self, capture: Capture) -> NDArray[np.floating] | float:
        if not (made := self.objects.trusted_prediction(capture)):
            return 0.0
        is_defect = np.not_equal(made.model.class_ids, self.objects.classes[SOUND_INDEX].pk)
        return np.asarray(object_predictions(made).probabilities[:, is_defect].sum(axis=1))

    def _join(self, of_objects: NDArray[Any], of_doubtful: Any) -> NDArray[Any]:
        extra = np.broadcast_to(
            np.asarray(of_doubtful, of_objects.dtype), (len(self._kept), *of_objects.shape[1:])
        )
        return np.concatenate([of_objects[self.rows], extra])

    def _indices(self, class_ids: NDArray[np.int64]) -> NDArray[np.int64]:
        distinct, index = np.unique_inverse(class_ids)
        return np.array([self.class_index.get(pk, UNKNOWN) for pk in distinct.tolist()], np.int64)[index]


def _points_and_oddness(extraction: Extraction | None) -> tuple[Points, NDArray[np.float64]]:
    """Return a scan's standardised features, and the oddness of each of its objects."""
    assert extraction
    return _compare_objects(extraction.features_sha256, extraction)


@lru_cache(maxsize=32)
def _compare_objects(_sha256: str, extraction: Extraction) -> tuple[Points, NDArray[np.float64]]:
    """The hash is part of the cache's key, since a restored backup may reuse an extraction's id."""
    points = standardise(measurements_of(extraction).features.values)
    return points, oddness(points)
