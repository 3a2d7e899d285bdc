"""A model's targets under the names that another lab gives them."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from typing import Any

from analysis.learning.dataset import Target
from analysis.learning.model import Model


def with_targets(model: Model, targets: Sequence[Target]) -> Model:
    """Return a copy of the model with its targets and classes renamed, for use in another lab.

    `targets` and their classes are in the model's order.
    """
    new = {old.name: target for old, target in zip(model.targets, targets, strict=True)}
    report: Any = deepcopy(model.report)
    sections = ("classification", "test_set", "regression", "outliers", "held_out")
    entries = [entry for key in sections for entry in report.get(key, [])]
    for entry in entries + report.get("shap", {}).get("targets", []):
        if target := new.get(entry["target"]):
            entry["target"] = target.name
            if "unit" in entry:
                entry["unit"] = target.unit
            for figures, name in zip(entry.get("classes", []), target.classes, strict=False):
                figures["name"] = name
    heads = tuple(
        replace(head, targets=tuple(new[name].name for name in head.targets)) for head in model.heads
    )
    return replace(model, targets=tuple(targets), heads=heads, report=report)
