from datetime import datetime

import pytest

from grainqc.common.records import save_record
from grainqc.samples.models import Crop, Cultivar, Sample
from tests.grainqc.reports.conftest import MARCH
from tests.support.mills import FlourMill


def add_sample(season, code, line, received="2025-03-03", **values):
    cultivar = Cultivar.objects.get_or_create(crop=Crop.objects.get(name="Rice"), name=line)[0]
    sample = save_record(
        Sample(code=code, cultivar=cultivar, received_at=datetime.fromisoformat(f"{received}T09:00Z"))
    )
    if values:
        season.enter(sample, **values)
    return sample


def test_a_breeder_without_lots_gets_samples_and_varieties(season, viewer):
    add_sample(season, "A1", "Line A", HRR=50)
    add_sample(season, "A2", "Line A", "2025-03-20", HRR=54, protein=8)
    add_sample(season, "B1", "<i>", paddy_mass=200, head_mass=122)
    add_sample(season, "B2", "<i>")
    add_sample(season, "Old", "Line A", "2024-03-03", HRR=10)

    (printed,) = season.pages(f"/api/reports/figures/?{MARCH}&export=pdf")
    for words in (
        "Samples 4 Previous: 0 Last year: 1 (+300%)",
        "1 sample has no result yet: B2.",
        "Head rice rate 55.00 % Mean of 3 samples",
        "<i> 1 61.00 – Line A 2 52.00 8.00",
    ):
        assert words in printed
    page = viewer.page(f"/reports/?{MARCH}")
    assert "Varieties of Rice" in page
    assert not any(words in page for words in ("Payable", "Supplier ranking", "register a delivery", "<i>"))
    assert viewer.read("/api/results/", first="2025-03-01", last="2025-03-31", no_lot=1)["count"] == 4


def test_beside_lots_such_samples_are_a_section_of_their_own(march, viewer):
    add_sample(march, "A1", "Line A", moisture=9)
    figures = march.figures()
    assert [(result["key"], result["mean"]) for result in figures["samples"]["results"]] == [("moisture", 9)]
    page = viewer.page(f"/reports/?{MARCH}")
    assert "Supplier ranking" in page
    assert "Samples without a lot" in page
    assert march.figures(supplier="null")["samples"] is None


def test_a_flour_lab_sees_the_predicted_types_and_the_flour_that_is_not_as_stated(
    manager, tmp_path, monkeypatch
):
    monkeypatch.setattr("grainqc.reports.selectors.samples.REFRESH_S", 600)
    mill = FlourMill(manager, tmp_path)
    mill.season()
    mill.activate(mill.train())
    mill.flour("naked", "malting", 7)
    samples = manager.read("/api/reports/figures/")["samples"]
    shares = {one["category"]: one["mean"] for one in samples["results"] if one["predicted"]}
    assert sum(shares.values()) == pytest.approx(100)
    assert shares["malting"] > shares["naked"]
    assert "1 sample was predicted as another type than the stated one: naked-7." in manager.page("/reports/")
