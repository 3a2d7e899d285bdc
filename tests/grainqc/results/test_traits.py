"""Traits from the upload to the page, the API, the verdict, the certificate and the report."""

import pytest

from analysis.pipeline import RULES, declared_traits
from analysis.simulate.flour import simulate_flour
from analysis.simulate.milled_rice import simulate_milled_rice
from grainqc.captures.models import Capture, Extraction
from grainqc.samples.models import Crop, Lot
from tests.support.deliveries import Deliveries


@pytest.fixture
def lab(technician, manager):
    return Deliveries(technician, manager)


@pytest.fixture
def rice(db):
    return Crop.objects.get(name="Rice")


@pytest.fixture
def upload(technician, work, tmp_path):
    def measure(sample, picture, **fields):
        picture.save(path := tmp_path / f"scan-{Capture.objects.count()}.png")
        response = technician.upload([path], sample=sample.pk, **fields)
        assert response.status_code == 201, response.content
        work()
        return Capture.objects.get(pk=response.json()["id"])

    return measure


@pytest.fixture
def results(viewer):
    return lambda sample: {one["key"]: one for one in viewer.read(f"/api/samples/{sample.pk}/results/")}


def specify(lab, crop, *limits):
    made = lab.manager.send("/api/specifications/", {"name": "Grade 1", "crop": crop.pk, "is_default": True})
    lab.specify(*({"kind": "trait", **limit} for limit in limits), specification=made["id"])
    return made["id"]


def test_a_trait_goes_from_the_scan_to_the_report(lab, rice, upload, results, technician, manager):
    specification = specify(
        lab,
        rice,
        {"trait": "broken_percent", "accept_max": 5, "deduct_max": 30, "deduction_percent": 2},
        {"trait": "thousand_kernel_weight_g", "accept_min": 15},
    )
    assert 'value="trait:broken_percent" selected' in manager.page(f"/specifications/{specification}/limits/")
    sample, truth = lab.receive(crop=rice.pk), simulate_milled_rice(30, broken_percent=20, touching=0)
    capture = upload(sample, truth)
    assert lab.verdict(sample)["verdict"] == "incomplete"
    assert "Type the mass of the scanned grain." in technician.page(sample.get_absolute_url())

    technician.send(f"/api/captures/{capture.pk}/", {"mass_g": truth.mass_g}, "patch")
    lab.enter(sample, moisture=12)
    found = results(sample)
    broken, weight = found["trait:broken_percent"], found["trait:thousand_kernel_weight_g"]
    assert broken["value"] == pytest.approx(truth.broken_percent, abs=1.5)
    assert weight["value"] == pytest.approx(truth.thousand_kernel_weight_g, rel=0.03)
    assert found["trait:thousand_kernel_weight_dry_g"]["value"] == pytest.approx(
        0.88 * weight["value"], abs=0.1
    )
    assert (broken["unit"], broken["source"], broken["evidence"]["captures"]) == (
        "%",
        "measured",
        [capture.pk],
    )
    assert (found["moisture"]["value"], list(found["moisture"])) == (12, list(broken))

    kernels = technician.read(f"/api/samples/{sample.pk}/kernels/", trait="broken_percent")
    assert kernels["count"] == truth.count - weight["n"] > 0
    gallery = f"/samples/{sample.pk}/kernels/?trait=broken_percent"
    assert gallery in technician.page(sample.get_absolute_url())
    assert "Broken kernels" in technician.page(gallery)

    certificate = lab.sign(sample)
    assert (certificate["outcome"], certificate["deciding_name"]) == ("deduct", "Broken kernels")
    text = " ".join(lab.pages(certificate["pdf"]))
    for part in (f"{broken['text']} %", "Kernel length", "under 3/4 of a whole kernel's length"):
        assert part in text
    assert "Chalk" not in text  # it is only an estimate
    quality = {one["factor"]: one for one in manager.read("/api/reports/figures/")["quality"]}
    assert quality["trait:broken_percent"]["mean"] == broken["value"]


@pytest.mark.parametrize(
    "limit", [{"kind": "trait"}, {"kind": "trait", "trait": "length_px"}, {"kind": "full", "trait": "count"}]
)
def test_a_limit_must_name_a_comparable_trait(manager, limit):
    version = {"specification": 1, "limits": [limit | {"accept_max": 1}]}
    assert "trait" in str(manager.send("/api/specification-versions/", version, expect=400))


def test_brokens_alone_need_the_cultivars_length(lab, rice, upload, manager):
    specify(lab, rice, {"trait": "broken_percent", "accept_max": 5})
    cultivar = manager.send("/api/cultivars/", {"crop": rice.pk, "name": "Long"})["id"]
    sample = lab.receive(crop=rice.pk, cultivar=cultivar)
    upload(sample, simulate_milled_rice(15, broken_percent=100, touching=0))
    assert lab.verdict(sample)["verdict"] == "incomplete"
    changes = Lot.objects.get().changes
    manager.send(f"/api/cultivars/{cultivar}/", {"reference_length_mm": 6.8}, "patch")
    verdict = lab.verdict(sample)
    assert (verdict["verdict"], verdict["results"][0]["value"]) == ("reject", 100)
    assert Lot.objects.get().changes > changes


def test_chalk_follows_the_scanners_threshold_until_signing(lab, rice, upload, results, manager):
    specify(lab, rice, {"trait": "chalky_percent", "accept_max": 90})
    sample, truth = lab.receive(crop=rice.pk), simulate_milled_rice(20, chalky_percent=40, touching=0)
    instrument = f"/api/instruments/{upload(sample, truth).instrument_id}/"
    assert (lab.verdict(sample)["verdict"], results(sample)["trait:chalky_percent"]["complete"]) == (
        "incomplete",
        False,
    )
    assert "Keep 200 for this scanner" in manager.page(f"/samples/{sample.pk}/chalk/?threshold=200")
    assert "head-kernels" in manager.page(f"/samples/{sample.pk}/chalk/?threshold=x&capture=y")

    changes = Lot.objects.get().changes
    manager.send(instrument, {"chalk_threshold": 200}, "patch")
    assert Lot.objects.get().changes > changes
    assert lab.sign(sample)["results"][0]["value"] == truth.chalky_percent
    manager.send(instrument, {"chalk_threshold": 255}, "patch")
    assert results(sample)["trait:chalky_percent"]["value"] == truth.chalky_percent


def test_an_extraction_without_details_gives_every_trait_but_chalk(rice, new_sample, upload, results, viewer):
    upload(sample := new_sample("R", crop=rice), simulate_milled_rice(12, touching=0))
    before = set(results(sample))
    Extraction.objects.update(details_sha256="")
    assert before - set(results(sample)) == {"trait:chalky_percent", "trait:chalkiness_percent"}
    assert "Measure again" in viewer.page(f"/samples/{sample.pk}/chalk/")


def test_older_outlines_give_an_unsigned_sample_no_traits(lab, scans, results, technician, work):
    lab.specify({"kind": "trait", "trait": "length_mm", "accept_min": 5})
    capture = scans.add(sample := lab.receive(), {"good": 10})
    Extraction.objects.update(outline_method=RULES)
    (length,) = lab.verdict(sample)["results"]
    assert (length["zone"], length["value"]) == ("incomplete", None)
    assert "Measure again" in length["note"]
    assert length["note"] in technician.page(sample.get_absolute_url())
    technician.page(f"/samples/{sample.pk}/kernels/?trait=length_mm")

    assert technician.post(f"/api/captures/{capture.pk}/measure/").status_code == 200
    work()
    assert lab.sign(sample)["outcome"] == "accept"
    signed = results(sample)["trait:length_mm"]
    Extraction.objects.update(outline_method=RULES)
    assert results(sample)["trait:length_mm"] == signed


def test_labels_and_sieves_decide_which_kernels_count(lab, scans, results, viewer):
    lab.specify({"kind": "trait", "trait": "length_mm", "accept_min": 5})
    sample = lab.receive()
    top, second, *_ = sample.fractions()
    first = scans.add(sample, {"good": 10, "other seeds": 2}, fraction=top.pk)
    scans.label(first)
    lab.sieve(sample, (60, 40, 0, 0))
    (length, *_), found = lab.verdict(sample)["results"], results(sample)
    assert (length["zone"], length["note"]) == ("incomplete", "40.0% of the sample's mass is not scanned.")
    assert (found["trait:count"]["value"], length["n"], found["sieve:full"]["value"]) == (12, 10, 100)
    assert found[f"mass:{scans.class_ids['other seeds']}"]["complete"] is False

    scans.add(sample, {"good": 8}, fraction=second.pk)
    assert lab.verdict(sample)["verdict"] == "accept"
    unsieved = scans.add(sample, {"good": 9})
    kernels = viewer.read(f"/api/samples/{sample.pk}/kernels/", trait="length_mm")["results"]
    assert sorted((one["capture"], one["row"]) for one in kernels) == [(unsieved.pk, row) for row in range(9)]
    for key in declared_traits():
        viewer.page(f"/samples/{sample.pk}/kernels/?trait={key}")


def test_flour_is_compared_with_the_scanners_reference_sample(lab, new_sample, upload, results, manager):
    reference, sample = new_sample("Standard"), lab.receive()
    capture = upload(sample, simulate_flour("naked", size_mm=(20, 20)), pipeline="flour")
    assert results(sample)["trait:lab_l"]["value"] == round(capture.extraction.facts["lab"]["l"], 1)
    assert "trait:delta_e" not in results(sample)
    instrument, chosen = f"/api/instruments/{capture.instrument_id}/", {"reference_sample": reference.pk}
    assert "Scan Standard" in str(manager.send(instrument, chosen, "patch", expect=400))

    standard = upload(reference, simulate_flour("malting", size_mm=(20, 20)), pipeline="flour")
    manager.send(instrument, chosen, "patch")
    assert results(sample)["trait:delta_e"]["value"] > results(reference)["trait:delta_e"]["value"] == 0
    assert "Colour difference" in manager.page(sample.get_absolute_url())
    changes = Lot.objects.get().changes
    manager.send(f"/api/captures/{standard.pk}/", method="delete")
    assert "trait:delta_e" not in results(sample)
    assert Lot.objects.get().changes > changes
