import numpy as np
import pytest

from analysis.errors import BadInputError
from analysis.learning.model import Model
from analysis.learning.monitoring import correct_bias_and_slope
from analysis.learning.training import train
from analysis.pipeline import pipelines
from analysis.simulate.rice import simulate_paddy
from benchmarks.spectra_sets import paddy_dataset


def test_only_the_faulty_target_is_corrected_and_the_file_still_explains_itself(tmp_path):
    paddy = paddy_dataset(simulate_paddy(24))
    model = train(pipelines()["spectra"], paddy, "plsr")
    before = model.predict(paddy.features, paddy.names).values
    brr, _, hrr = before.T
    sound = {"BRR": np.array([brr + 0.1 * (-1) ** np.arange(24), brr])}

    correct_bias_and_slope(model, sound | {"HRR": np.array([1.2 * hrr - 9, hrr])}, True).save(
        tmp_path / "corrected"
    )
    corrected = Model.load(tmp_path / "corrected")
    after = corrected.predict(paddy.features, paddy.names).values
    assert after == pytest.approx(before * [1, 1, 1.2] - [0, 0, 9])
    why = corrected.explain(paddy.features.take([0]))
    assert why.baseline + why.contributions.sum(axis=0) == pytest.approx(after[0])

    with pytest.raises(BadInputError, match="nothing to correct"):
        correct_bias_and_slope(model, sound, False)
    with pytest.raises(BadInputError, match="too far from 1"):
        correct_bias_and_slope(model, {"HRR": np.array([0.2 * hrr, hrr])}, True)
