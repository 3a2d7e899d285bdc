"""Cubes through the API, with their own references or the instrument's."""

import pytest

from grainqc.captures.models import Capture, Instrument
from grainqc.captures.selectors import measurements_of
from tests.support.mills import charts_in
from tests.support.uploads import errors, files_in, lumo_folder, send_batch, zipped


@pytest.fixture
def post(technician, sample):
    def post_cube(files, expect=201, **fields):
        response = technician.upload(files, **{"sample": sample.pk, "pipeline": "spectra", **fields})
        assert response.status_code == expect, response.content
        return response.json()

    return post_cube


def references_in(folder):
    return {role: sorted(folder.glob(f"capture/{role.upper()}REF*")) for role in ("white", "dark")}


def keep(person, instrument, **paths):
    files = {role: [path.open("rb") for path in paths[role]] for role in paths}
    response = person.post(f"/api/instruments/{instrument.pk}/references/", files)
    for file in (file for opened in files.values() for file in opened):
        file.close()
    return response


def reference_names(capture):
    return [file["name"] for file in capture["files"] if file["role"] and file["name"].endswith(".raw")]


def test_a_cube_is_the_same_capture_as_files_or_as_a_zip(post, new_sample, tmp_path, work):
    folder = lumo_folder(tmp_path, "A")
    archive = zipped(
        tmp_path / "A.zip", {str(f.relative_to(tmp_path)): f.read_bytes() for f in files_in(folder)}
    )
    first = post(files_in(folder))
    work()
    again = post([archive], expect=200)
    assert (again["id"], again["status"], again["object_count"]) == (first["id"], "done", 2)
    post([archive], expect=409, sample=new_sample("S-2").pk)


def test_cubes_of_two_samples_may_share_references(post, new_sample, tmp_path):
    shared = sorted(lumo_folder(tmp_path, "day").glob("capture/*REF*"))
    for code in ("A", "B"):
        capture = post([*files_in(lumo_folder(tmp_path, code, False)), *shared], sample=new_sample(code).pk)
        assert reference_names(capture) == ["WHITEREF_day.raw", "DARKREF_day.raw"]


def test_an_fx17_cube_is_trimmed_unless_another_instrument_is_named(post, fx17, tmp_path, work):
    plain = Instrument.objects.get(name="NIR spectrometer")
    other_camera = lumo_folder(tmp_path, "C")
    with (other_camera / "capture/C.hdr").open("a") as header:
        header.write("\nsensor type = SWIR , Lumo - Scanner\n")
    post(files_in(lumo_folder(tmp_path, "A")))
    post(files_in(lumo_folder(tmp_path, "B")), instrument=plain.pk)
    post(files_in(other_camera))
    work()
    bands = [
        (c.instrument, len(measurements_of(c.extraction).features.columns)) for c in Capture.objects.all()
    ]
    assert bands == [(fx17, 200), (plain, 224), (plain, 224)]


def test_between_two_cameras_of_a_kind_nothing_is_guessed(post, tmp_path):
    Instrument.objects.create(name="Second FX17", pipeline="spectra", sensor="fx17")
    assert "several instruments match" in post(files_in(lumo_folder(tmp_path, "A")), expect=400)["detail"]


def test_a_capture_keeps_the_instruments_references_of_its_day(technician, post, fx17, tmp_path, work):
    bare = files_in(lumo_folder(tmp_path, "A", references=False))
    post(bare, expect=400)
    assert keep(technician, fx17, **references_in(lumo_folder(tmp_path, "monday"))).status_code == 204
    first = post(bare)
    keep(technician, fx17, white=references_in(lumo_folder(tmp_path, "tuesday"))["white"])
    second = post(files_in(lumo_folder(tmp_path, "B", references=False)))
    with_its_own = post(files_in(lumo_folder(tmp_path, "C")))
    first = technician.send(f"/api/captures/{first['id']}/measure/")
    work()

    assert reference_names(first) == ["Specim FX17/WHITEREF_monday.raw", "Specim FX17/DARKREF_monday.raw"]
    assert set(reference_names(second)) == {
        "Specim FX17/WHITEREF_tuesday.raw",
        "Specim FX17/DARKREF_monday.raw",
    }
    assert reference_names(with_its_own) == ["WHITEREF_C.raw", "DARKREF_C.raw"]
    assert [capture.object_count for capture in Capture.objects.all()] == [2, 2, 2]

    api = f"/api/instruments/{fx17.pk}/references/"
    kept = technician.read(api)["results"]
    assert [file["archived"] for file in kept] == [False] * 4 + [True] * 2
    assert (
        technician.get(f"{api}{kept[0]['id']}/").getvalue()
        == next(tmp_path.rglob(kept[0]["name"])).read_bytes()
    )
    page = technician.page(f"/instruments/{fx17.pk}/")
    assert "WHITEREF_monday" not in page
    white, dark = (trace for trace in charts_in(page)[0]["data"] if "fill" not in trace)
    assert (len(white["x"]), dark["y"][100]) == (224, pytest.approx(260, abs=10))
    assert white["y"][100] > 2500
    assert "WHITEREF_monday" in technician.page(f"/instruments/{fx17.pk}/history/")
    technician.send(api, method="delete")
    post(files_in(lumo_folder(tmp_path, "D", references=False)), expect=400)


def test_the_instruments_references_outrank_another_cubes(technician, sample, fx17, tmp_path):
    keep(technician, fx17, **references_in(lumo_folder(tmp_path, "monday")))
    files = files_in(lumo_folder(tmp_path, "A")) + files_in(lumo_folder(tmp_path, "B", references=False))
    outcomes = send_batch(technician, files, tmp_path, sample=sample.pk)
    assert [reference_names(outcome["capture"])[0] for outcome in outcomes] == [
        "A/capture/WHITEREF_A.raw",
        "Specim FX17/WHITEREF_monday.raw",
    ]


def test_another_cubes_references_are_not_borrowed(technician, sample, tmp_path):
    files = files_in(lumo_folder(tmp_path, "A")) + files_in(lumo_folder(tmp_path, "B", references=False))
    (refusal,) = errors(send_batch(technician, files, tmp_path, sample=sample.pk))
    assert refusal.startswith("B/capture/B.hdr: the values are raw counts")


def test_a_cube_sent_again_with_other_references_takes_them(technician, post, fx17, tmp_path, work):
    own = files_in(lumo_folder(tmp_path, "A"))
    bare = [path for path in own if "REF" not in path.name]
    keep(technician, fx17, **references_in(lumo_folder(tmp_path, "monday")))
    first = post(bare, role="training")
    work()
    keep(technician, fx17, **references_in(lumo_folder(tmp_path, "tuesday")))
    assert "older white and dark references" in post(bare, expect=409)["detail"]
    second = post(own)
    work()
    assert (second["replaces"], second["role"]) == (first["id"], "training")
    assert reference_names(second) == ["WHITEREF_A.raw", "DARKREF_A.raw"]
    assert Capture.objects.measured().get().pk == second["id"]
    assert post(own, expect=200)["id"] == post(bare, expect=200)["id"] == second["id"]


def test_references_that_could_serve_no_cube_are_not_kept(technician, viewer, fx17, tmp_path):
    white, dark = references_in(lumo_folder(tmp_path, "A")).values()
    wider = references_in(lumo_folder(tmp_path, "B", samples=60))["dark"]
    for cause, given in {
        "no brighter": {"white": dark, "dark": white},
        "60 samples wide": {"white": white, "dark": wider},
        "data file is missing": {"white": white[:1]},
        "one header and one data file": {"white": white + dark},
        "Choose": {},
    }.items():
        assert cause in keep(technician, fx17, **given).json()["detail"]
    assert keep(technician, Instrument.objects.get(pipeline="kernels"), white=white).status_code == 400
    assert keep(viewer, fx17, white=white).status_code == 403
    assert not fx17.references.exists()


def test_the_wrong_kind_is_put_right_or_explained(technician, post, scans, sample, tmp_path):
    files = files_in(lumo_folder(tmp_path, "A"))
    assert "“spectra”, not “kernels”" in post(files, expect=400, pipeline="kernels")["detail"]
    (outcome,) = send_batch(technician, files, sample=sample.pk, pipeline="kernels")
    assert outcome["capture"]["pipeline"] == "spectra"
    (refusal,) = errors(send_batch(technician, [scans.file()], sample=sample.pk, pipeline="spectra"))
    assert "“Flour scan” or “Kernel scan”" in refusal
