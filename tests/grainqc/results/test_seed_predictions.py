"""The map of each seed's predicted value on a cube's page."""

import shutil

import numpy as np
import pytest

from analysis.simulate.rice import write_cube
from grainqc.calibrations.models import ModelVersion
from grainqc.captures.models import Capture
from tests.support.mills import RiceMill, charts_in


def test_a_cube_shows_each_seeds_indicative_value(manager, viewer, new_sample, tmp_path):
    mill = RiceMill(manager, tmp_path)
    for row in range(26):
        new_sample(mill.paddy.names[row], crop=mill.crop)
        write_cube(
            tmp_path / "study",
            mill.paddy.names[row],
            mill.paddy.reflectance[row],
            seed=row,
            lines=28,
            seeds=4,
        )
    mill.upload(tmp_path / shutil.make_archive(tmp_path / "study", "zip", tmp_path / "study"))
    captures = list(Capture.objects.order_by("sample__code"))
    assert "Indicative" not in viewer.page(captures[0].get_absolute_url())
    rates = mill.paddy.rates.copy()
    rates[:, 2] = np.random.default_rng(0).uniform(40, 50, len(rates))  # so that HRR is unusable
    mill.mill([capture.sample for capture in captures], rates)
    mill.activate(mill.train(recipes=["plsr"], instrument=captures[0].instrument_id))

    capture = next(one for one in captures if mill.prediction(one.sample)["in_domain"])
    seeds = viewer.read(f"/api/captures/{capture.pk}/seeds/")
    assert {seed["target"] for seed in seeds} == {"BRR", "MRR"}
    values = [seed["indicative_value"] for seed in seeds if seed["target"] == "MRR"]
    (whole,) = (one["value"] for one in mill.prediction(capture.sample)["answers"] if one["target"] == "MRR")
    assert len(set(values)) == 4
    assert np.mean(values) == pytest.approx(whole, abs=0.01)  # PLSR is linear

    page = viewer.page(f"{capture.get_absolute_url()}?target=MRR")
    assert "Indicative only" in page
    *outlines, centres = charts_in(page)[0]["data"]
    assert centres["marker"]["color"] == values
    assert sum(trace["x"].count(None) for trace in outlines) == 4
    places = [[seed["x_px"], seed["y_px"]] for seed in seeds[:4]]
    np.testing.assert_allclose(np.c_[centres["x"], centres["y"]], places, atol=3)

    ModelVersion.objects.update(status="suspended")
    assert "Indicative" not in viewer.page(capture.get_absolute_url())
    assert viewer.get(f"/api/captures/{capture.pk}/seeds/?export=csv").status_code == 409
