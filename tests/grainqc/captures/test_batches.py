"""Many files at once: how they are split into requests, and which sample each goes to."""

import pytest
from PIL import Image

from analysis.simulate.flour import simulate_flour
from grainqc.captures.models import Capture, Instrument
from grainqc.captures.services.uploads import store_new_captures
from grainqc.jobs.models import Job
from grainqc.jobs.services.worker import run_next_job
from grainqc.samples.models import Sample
from tests.support.uploads import BATCH, destinations, errors, send_batch, spectra_table


@pytest.fixture
def plan(technician, sample):
    def parcels_of(paths, **fields):
        planned = technician.send("/api/captures/plan/", {"paths": paths, "sample": sample.pk, **fields})
        return planned | {"parcels": [{paths[place] for place in parcel} for parcel in planned["parcels"]]}

    return parcels_of


def envi(*stems):
    return [f"{stem}.{suffix}" for stem in stems for suffix in ("hdr", "raw")]


def lumo(name):
    return envi(*(f"study/{name}/capture/{prefix}{name}" for prefix in ("", "WHITEREF_", "DARKREF_")))


def test_each_folder_of_a_study_travels_whole_and_without_its_previews(plan):
    names = [f"P{number:03}" for number in range(200)]
    side = [
        f"study/{name}/{file}" for name in names for file in (f"{name}.png", "manifest.xml", ".validated")
    ]
    planned = plan([path for name in names for path in lumo(name)] + side)
    assert planned == {"parcels": [set(lumo(n)) for n in names], "bulk": True, "refusals": [], "ignored": 600}


def test_shared_references_go_with_every_parcel(plan):
    references = envi("white", "dark")
    parcels = plan(envi(*(f"cubes/P{number}" for number in range(30))) + references)["parcels"]
    assert all(set(references) < parcel and len(parcel) < 30 for parcel in parcels)
    assert sum(len(parcel) - len(references) for parcel in parcels) == 60


def test_scans_beside_cubes_are_not_taken_for_previews(plan):
    planned = plan([*lumo("P1"), "study/P1/results/RGBSCENE_P1.png", "study/scans/P1.png", "study/x.docx"])
    assert planned["parcels"] == [set(lumo("P1")), {"study/scans/P1.png"}]
    assert (planned["bulk"], planned["ignored"]) == (False, 1)
    assert planned["refusals"][0].startswith("study/x.docx: not a picture")


def test_a_file_with_no_sample_is_refused_before_it_is_sent(plan):
    planned = plan(["S1.png", "S2.png"], sample=None)
    assert (planned["parcels"], planned["refusals"]) == ([{"S1.png"}], ["S2.png: there is no sample “S2”."])


@pytest.mark.parametrize(
    ("codes", "name", "expected"),
    [
        (["S12", "S1"], "s12", "S12"),
        (["S-12"], "s_12", "S-12"),
        (["S12"], "S12_1", "S12"),
        (["S12"], "S12-rep2", "S12"),
        (["S12"], "S12 (2)", "S12"),
        (["S12"], "S12_2_2026-08-01_10-22-31", "S12"),
        (["Żyto 1"], "z\u0307yto-1", "Żyto 1"),
        (["S12", "S12_1"], "S12_1", "S12_1"),
        (["S12", "S1-2"], "S1_2", "S1-2"),
        (["S", "S-1"], "S-1_rep2", "S-1"),
        (["S12", "S12-1"], "S12_1", "several samples"),
        (["S-12", "S_12"], "S12", "several samples"),
        (["S12"], "S1_2", "no sample"),
        (["S12"], "S121", "no sample"),
        (["007"], "7", "no sample"),
        (["2026"], "2026-001", "no sample"),
    ],
)
def test_a_name_finds_its_sample_but_never_one_of_two(
    codes, name, expected, technician, new_sample, tmp_path
):
    for code in codes:
        new_sample(code)
    (outcome,) = send_batch(technician, [spectra_table(tmp_path / "t.csv", [name])])
    assert outcome["sample_code"] == expected if expected in codes else expected in outcome["error"]


@pytest.mark.parametrize(
    ("numbered", "codes"), [(False, ["7", "7-1", "L_1", "L_2", "M"]), (True, ["7", "L", "M"])]
)
def test_new_samples_are_pooled_by_a_bare_number_only_if_asked(numbered, codes, technician, rice, tmp_path):
    table = spectra_table(tmp_path / "t.csv", ["7", "7-1", "L_1", "L_2", "M-rep1", "m-rep2"])
    assert not errors(send_batch(technician, [table], create_in=rice, numbered_replicates=numbered))
    assert sorted(Sample.objects.filter(crop=rice).values_list("code", flat=True)) == codes
    assert Sample.objects.get(code="M").history.get().history_user == technician.user


def test_pictures_are_kernel_scans_unless_their_folder_says_flour(technician, scans, sample, tmp_path):
    outcomes = send_batch(technician, [scans.file(), scans.file()], paths=["Flour/S-1.png", "trays/S-1.png"])
    assert [outcome["capture"]["pipeline"] for outcome in outcomes] == ["flour", "kernels"]
    assert outcomes[0]["capture"]["id"] == sample.captures.get(files__name="Flour/S-1.png").pk
    assert destinations(outcomes) == {"S-1.png": "S-1"}


def test_a_picture_or_the_labs_instruments_give_its_kind(technician, scans, sample, tmp_path):
    def send(path):
        return send_batch(technician, [path], sample=sample.pk)[0]

    for seed, background in enumerate(["dark", "light", None]):
        simulate_flour("malting", seed=seed, background=background).save(tmp_path / "a.png")
        assert send(tmp_path / "a.png")["capture"]["pipeline"] == "flour"
    assert send(scans.file())["capture"]["pipeline"] == "kernels"
    heap = simulate_flour("naked", size_mm=(20, 20))
    Image.fromarray(heap.pixels).save(tmp_path / "no-scale.png")  # it could be a close-up of one bean
    assert "kernels or flour. Choose the kind" in send(tmp_path / "no-scale.png")["error"]
    Instrument.objects.filter(pipeline="kernels").update(archived=True)
    assert send(tmp_path / "no-scale.png")["capture"]["pipeline"] == "flour"


def test_a_truck_does_not_wait_behind_a_bulk_load(technician, scans, sample):
    send_batch(technician, [scans.file(), scans.file()], sample=sample.pk, bulk=True)
    truck = technician.upload([scans.file()], sample=sample.pk).json()
    run_next_job(Job.Queue.ANALYSIS)
    assert [capture.pk for capture in Capture.objects.measured()] == [truck["id"]]


def test_too_many_files_in_one_request_are_explained(technician, scans, sample, settings):
    settings.DATA_UPLOAD_MAX_NUMBER_FILES = 2
    response = technician.upload([scans.file()] * 3, BATCH, sample=sample.pk)
    assert response.status_code == 400
    assert "2 files" in response.json()["detail"]


def test_a_file_sent_twice_at_once_is_one_capture(technician, scans, sample, monkeypatch):
    path = scans.file()

    def let_the_other_win(*arguments):
        monkeypatch.undo()
        assert technician.upload([path], sample=sample.pk).status_code == 201
        store_new_captures(*arguments)

    monkeypatch.setattr("grainqc.captures.services.uploads.store_new_captures", let_the_other_win)
    assert technician.upload([path], sample=sample.pk).status_code == 200
    assert (Capture.objects.count(), Job.objects.count()) == (1, 1)
