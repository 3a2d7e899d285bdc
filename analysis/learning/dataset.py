"""The frozen dataset that a model is trained on, and its file."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from analysis.features import FeatureColumn, Features
from analysis.learning.archive import read_archive, write_archive

FORMAT_VERSION = 1
MAX_DATASET_MB = 4000


@dataclass(frozen=True)
class Target:
    """What a model predicts: a number, or one of several classes."""

    name: str
    unit: str = ""
    classes: tuple[str, ...] = ()  # none for a number
    basis: str = ""  # "as-is" or "dry", where it is known

    def class_name(self, index: float) -> str | None:
        """Return the name of the predicted class, or None if `index` is NaN (a tie)."""
        return None if np.isnan(index) else self.classes[int(index)]

    @staticmethod
    def from_json(plain: dict[str, Any]) -> "Target":
        return replace(Target(**plain), classes=tuple(plain["classes"]))


@dataclass(frozen=True, eq=False, init=False)
class Dataset:
    features: Features
    targets: tuple[Target, ...]
    values: NDArray[np.float64]  # (rows, targets): a number or a class's index; NaN where unknown
    groups: NDArray[np.str_]  # (rows,): validation never splits the rows of a group
    names: NDArray[np.str_]  # (rows,): the sample or file that each row belongs to
    excluded: NDArray[np.bool_]  # (rows,): a calibration is still scored on these, but never fitted on them

    def __init__(
        self,
        features: Features,
        targets: Sequence[Target],
        values: Sequence[Any] | NDArray[Any],
        groups: Sequence[str] | NDArray[Any],
        names: Sequence[str] | NDArray[Any],
        excluded: NDArray[np.bool_] | None = None,
    ) -> None:
        rows = len(features)
        vars(self).update(
            features=features,
            targets=tuple(targets),
            values=np.asarray(values, np.float64).reshape(rows, len(targets)),
            groups=np.asarray(groups, np.str_).reshape(rows),
            names=np.asarray(names, np.str_).reshape(rows),
            excluded=np.zeros(rows, bool) if excluded is None else excluded,
        )

    def __len__(self) -> int:
        return len(self.features)

    def take(self, rows: NDArray[np.integer] | NDArray[np.bool_]) -> "Dataset":
        features, values, excluded = self.features.take(rows), self.values[rows], self.excluded[rows]
        return Dataset(features, self.targets, values, self.groups[rows], self.names[rows], excluded)

    def known(self, targets: Sequence[Target]) -> "Dataset":
        """Return the dataset with only these targets, and only the rows that have a value for one of them."""
        values = self.values[:, [self.targets.index(target) for target in targets]]
        narrowed = Dataset(self.features, targets, values, self.groups, self.names, self.excluded)
        rows = np.flatnonzero(~np.isnan(values).all(axis=1))
        return narrowed if len(rows) == len(self) else narrowed.take(rows)

    def digest(self) -> str:
        """The SHA-256 of the contents, which saving and loading leave unchanged."""
        digest = hashlib.sha256(json.dumps(self._manifest()).encode())
        digest.update(np.ascontiguousarray(self.features.values, "<f4").data)
        # Hash NaN as infinity: NaN has many bit patterns, and infinity only one.
        digest.update(np.nan_to_num(self.values, nan=np.inf).astype("<f8").tobytes())
        return digest.hexdigest()

    def save(self, path: Path) -> None:
        arrays: dict[str, NDArray[Any]] = {"features": self.features.values, "values": self.values}
        write_archive(path, "dataset", FORMAT_VERSION, self._manifest(), arrays)

    @staticmethod
    def load(path: Path) -> "Dataset":
        with read_archive(path, path.name, "dataset", FORMAT_VERSION, MAX_DATASET_MB) as (manifest, arrays):
            columns = tuple(FeatureColumn(**column) for column in manifest["columns"])
            return Dataset(
                Features(arrays["features"], columns, manifest["mm_per_px"]),
                [Target.from_json(target) for target in manifest["targets"]],
                arrays["values"],
                manifest["groups"],
                manifest["names"],
                np.array(manifest["excluded"], bool),
            )

    def _manifest(self) -> dict[str, Any]:
        return {
            "columns": [asdict(column) for column in self.features.columns],
            "mm_per_px": self.features.mm_per_px and float(self.features.mm_per_px),
            "targets": [asdict(target) for target in self.targets],
            "groups": self.groups.tolist(),
            "names": self.names.tolist(),
            "excluded": self.excluded.tolist(),
        }


def mean_by_name(values: NDArray[np.float64], names: Sequence[str] | NDArray[Any]) -> NDArray[np.float64]:
    """Each row of `values` (rows, outputs) replaced by the mean of the rows that share its name."""
    _, index, counts = np.unique(names, return_inverse=True, return_counts=True)
    sums = np.zeros((len(counts), values.shape[1]))
    np.add.at(sums, index, values)
    return (sums / counts[:, None])[index]
