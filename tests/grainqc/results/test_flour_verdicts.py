"""From flour scans to compared recipes and a verdict."""

import pytest

from tests.support.mills import FlourMill, charts_in


@pytest.fixture
def mill(manager, tmp_path):
    return FlourMill(manager, tmp_path)


def test_several_scans_give_one_answer_and_another_resolution_none(mill, new_sample, viewer):
    mill.season()
    mill.activate(mill.train())

    mixed = new_sample("mixed")
    for kind in ("naked", "naked", "malting"):
        mill.scan(mixed, kind)
    (answer,) = mill.prediction(mixed)["answers"]
    assert answer["value"] == "naked"
    weights = [0, *[4] * 4, *[1] * 16]
    naked = [
        sum(w for w, vote in zip(weights, own, strict=True) if vote == "naked")
        for own in answer["votes"].values()
    ]
    assert answer["probabilities"]["naked"] == pytest.approx(sum(naked) / (3 * 32))
    assert naked[2] < 16 < naked[0]
    page = viewer.page(mixed.get_absolute_url())
    assert page.count("<text>N</text>") == sum(own.count("naked") for own in answer["votes"].values())

    coarse = mill.scan(new_sample("coarse"), "naked", dpi=200)
    (answer,) = mill.prediction(coarse)["answers"]
    assert (answer["flag"], answer["value"], answer["probabilities"]) == ("resolution", None, {})
    page = viewer.page(coarse.get_absolute_url())
    assert "trained at 300 dpi, but this was scanned at 200 dpi" in page
    assert "<text>" not in page
    assert "undecided" not in page


def test_the_heat_map_marks_a_mislabelled_sample(mill, viewer):
    spoilt, *_ = mill.season(5)
    mill.scan(spoilt, "malting", dpi=200)
    mislabelled = mill.flour("naked", "malting", 9)
    run = mill.train(recipes=["auto", "whole-knn"], options={"validation": "leave-one-group-out"})
    assert "malting-0 was left out. These scans have different resolutions" in run["notes"][0]

    page = viewer.page(f"/training-runs/{run['id']}/")
    (heat,) = charts_in(page)[0]["data"]
    assert (place := heat["customdata"][0].index(mislabelled.get_absolute_url())) < 3
    assert [line[place] for line in heat["text"]] == ["✕", "✕"]
    assert "Kennard-Stone" in page
    accuracy = viewer.read(f"/api/training-runs/{run['id']}/comparison/")[0]
    assert (accuracy["n"], accuracy["value"]) == (10, 1 - heat["text"][0].count("✕") / 10)


def test_a_model_that_may_be_guessing_gives_no_verdict(mill, viewer):
    for number in range(8):
        sample = mill.flour(("malting", "naked")[number % 2], "naked", number)
    mill.activate(mill.train())
    assert mill.prediction(sample)["answers"][0]["flag"] == "unusable"
    assert "Guessing could do as well" in viewer.page(sample.get_absolute_url())
