"""Why a calibration said what it did of one sample: worked out by the worker, and kept as a file."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from analysis.features import Features
from analysis.learning.model import Model
from grainqc.common.arrays import keep_arrays, read_arrays
from grainqc.common.charts import COLOURS, Figure, figure
from grainqc.results.models import Prediction

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Explanation:
    """The SHAP values of one predicted number. The baseline plus the contributions equals the value."""

    target: str
    unit: str
    value: float
    baseline: float
    wavelengths_nm: list[float]
    contributions: list[float]

    @property
    def net(self) -> float:
        return self.value - self.baseline

    @property
    def chart(self) -> Figure:
        bars = {
            "type": "bar",
            "x": self.wavelengths_nm,
            "y": [float(f"{part:.4g}") for part in self.contributions],
            "marker": {"color": [COLOURS[part < 0] for part in self.contributions]},
            "hovertemplate": "%{x} nm: %{y:+.3g}<extra></extra>",
        }
        return figure([bars], x=_("Wavelength (nm)"), y=f"SHAP {self.unit}", height=160, bargap=0)


def keep_explanation(model: Model, cases: Features) -> str:
    """Compute each band's SHAP value, store them as a file, and return its SHA-256.

    The worker does this, so that a page only has to read the file.
    """
    explained = model.explain(cases)
    manifest = {
        "wavelengths_nm": model.report["shap"]["wavelengths_nm"],
        "baselines": explained.baseline.tolist(),
    }
    return keep_arrays("explanation", FORMAT_VERSION, manifest, {"contributions": explained.contributions.T})


def explanations_of(prediction: Prediction) -> list[Explanation]:
    """Read the stored explanation of each target whose prediction is not withheld."""
    if not prediction.explanation_sha256:
        return []
    manifest, arrays = read_arrays(prediction.explanation_sha256, "explanation", FORMAT_VERSION)
    explained = zip(prediction.answers, manifest["baselines"], arrays["contributions"].tolist(), strict=True)
    return [
        Explanation(one["target"], one["unit"], one["value"], baseline, manifest["wavelengths_nm"], parts)
        for one, baseline, parts in explained
        if not one["flag"]
    ]
