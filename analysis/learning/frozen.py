"""`Step`, the base class of fitted state, and its encoding as JSON and arrays.

Steps are plain data, so that a model still loads after the libraries that trained it are upgraded.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Step:
    """A fitted function from (rows, inputs) to (rows, outputs) that needs only NumPy.

    A field is a numeric array, a number, a string, None, a step, or a tuple of these. Model files name
    the class and its fields, so neither may be renamed.
    """

    holds_training_rows: ClassVar[bool] = False

    def __call__(self, X: Matrix) -> Matrix:
        raise NotImplementedError

    def part_scores(self, X: Matrix) -> Matrix | None:
        """Return the scores of each part of a row, such as its tiles, or None if parts do not vote.

        The shape is (rows, parts, outputs), with NaN for a part that has no vote.
        """
        return None


def walk_steps(value: Any) -> Iterator[Step]:
    """Yield every step in `value`, including nested ones."""
    if isinstance(value, Step):
        yield value
        value = tuple(getattr(value, field.name) for field in fields(value))
    if isinstance(value, tuple):
        for item in value:
            yield from walk_steps(item)


def encode_steps(value: Any, arrays: dict[str, NDArray[Any]], kinds: Mapping[str, type[Step]]) -> Any:
    """`value` as JSON. Its arrays are added to `arrays` and referred to by name."""
    if isinstance(value, Step):
        kind = type(value).__name__
        if kinds.get(kind) is not type(value):
            raise TypeError(f"{kind} is not among the steps that this pipeline's model files may hold.")
        parts = {
            field.name: encode_steps(getattr(value, field.name), arrays, kinds) for field in fields(value)
        }
        return {"step": kind, "fields": parts}
    if isinstance(value, np.ndarray):
        name = f"arrays/{len(arrays)}"
        arrays[name] = value
        return {"array": name}
    if isinstance(value, tuple):
        return [encode_steps(item, arrays, kinds) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def decode_steps(plain: Any, arrays: Mapping[str, NDArray[Any]], kinds: Mapping[str, type[Step]]) -> Any:
    """Rebuild what `encode_steps` encoded. Only the step classes in `kinds` can be created."""
    if isinstance(plain, list):
        return tuple(decode_steps(item, arrays, kinds) for item in plain)
    if not isinstance(plain, dict):
        return plain
    if "array" in plain:
        return arrays[plain["array"]]
    parts = {name: decode_steps(part, arrays, kinds) for name, part in plain["fields"].items()}
    return kinds[plain["step"]](**parts)
