import pytest

from grainqc.captures.models import Label
from grainqc.results.models import Prediction


def test_a_model_predicts_new_scans_and_review_narrows_the_interval(
    technician, scans, sample, activate_new_model, shares
):
    activate_new_model()
    capture = scans.add(sample, {"good": 380, "halves": 20})
    truth, url = scans.truth(capture), f"/api/samples/{sample.pk}"

    before = shares(sample)
    assert (before["halves"]["source"], before["halves"]["provisional"]) == ("predicted", True)
    assert before["halves"]["low"] < 5 < before["halves"]["high"]
    assert before["sprouted"] is None

    queue = technician.read(f"{url}/kernels/", show="review", page_size=1000)["results"]
    audits = {found["row"] for found in queue if found["audit"]}
    assert queue[0]["call"]
    everywhere = [*queue, *technician.read(f"{url}/kernels/", page_size=1000)["results"]]
    assert not any(found["call"] or found["certainty"] for found in everywhere if found["row"] in audits)
    progress = technician.send(
        f"{url}/labels/", [found | {"defect_class": truth[found["row"]]} for found in queue[:60]]
    )

    after = shares(sample)["halves"]
    assert progress["audited"] == progress["audit_size"] == len(audits) >= 10
    assert (progress["flagged_waiting"], after["source"], after["provisional"]) == (0, "reviewed", False)
    assert after["value"] == pytest.approx(5, abs=0.25)
    assert after["high"] - after["low"] < before["halves"]["high"] - before["halves"]["low"]
    assert set(capture.labels.filter(origin=Label.Origin.AUDIT).values_list("row", flat=True)) == audits


def test_single_defects_never_add_up_to_more_than_all_defects(scans, sample, activate_new_model, shares):
    activate_new_model(sound_or_damaged=True)
    capture = scans.add(sample, {"good": 90, "halves": 10})
    for labelled in (range(20), range(60), range(95)):
        scans.label(capture, labelled)
        for by in ("mass", "count"):
            table = shares(sample, by)
            total = next(share for name, share in table.items() if name.startswith("All"))
            parts = [
                share["value"]
                for name, share in table.items()
                if share and name != "good" and share is not total
            ]
            assert sum(parts) <= total["value"] + 0.001


def test_a_sound_or_damaged_model_gives_only_the_total_and_later_models_wait_to_be_asked(
    technician, scans, sample, activate_new_model, shares, work
):
    scans.add(sample, {"good": 54, "halves": 6})
    coarse = activate_new_model(sound_or_damaged=True)
    table = shares(sample)
    assert table["halves"] is None
    assert table["All defects"]["low"] < 10 < table["All defects"]["high"] < 40

    fine = activate_new_model()
    assert [made.model_id for made in sample.predictions.all()] == [coarse]
    assert "Predict now" in technician.page(sample.get_absolute_url())
    technician.send(f"/api/samples/{sample.pk}/predict/")
    work()
    assert [made.model_id for made in sample.predictions.all()] == [coarse, fine]
    assert shares(sample)["halves"]["source"] == "predicted"


def test_calls_on_a_scan_at_another_resolution_are_not_used(
    technician, scans, sample, activate_new_model, shares
):
    activate_new_model()
    scans.add(sample, {"good": 20, "halves": 5}, resolution=400)

    assert not Prediction.objects.get(sample=sample).in_domain
    assert shares(sample)["halves"] is None
    assert "trained at 200 dpi, but this was scanned at 400 dpi" in technician.page(sample.get_absolute_url())


def test_a_cell_leads_to_its_kernels(technician, scans, sample, classes):
    first, second = sample.fractions()[:2]
    scans.label(scans.add(sample, {"good": 8, "halves": 3}, fraction=first.pk))
    scans.label(scans.add(sample, {"good": 8, "halves": 2}, fraction=second.pk))

    link = f"kernels/?show=class&defect_class={classes['halves']}&fraction={second.pk}"
    assert link.replace("&", "&amp;") in technician.page(sample.get_absolute_url())
    assert technician.read(f"/api/samples/{sample.pk}/{link}")["count"] == 2


def test_a_list_of_labels_is_stored_whole_or_not_at_all(technician, scans, sample, classes):
    capture = scans.add(sample)
    good = {"extraction": capture.extraction_id, "row": 0, "defect_class": classes["good"]}

    for fault, status in [({"row": 99}, 400), ({"defect_class": 10**6}, 400), ({"extraction": 10**6}, 409)]:
        technician.send(f"/api/samples/{sample.pk}/labels/", [good, good | {"row": 1} | fault], expect=status)
    assert not Label.objects.exists()
