import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from analysis.extraction import File
from analysis.spectra.pipeline import PIPELINE


def cubes(*stems, role=""):
    names = (f"{stem}{suffix}" for stem in stems for suffix in (".hdr", ".raw"))
    return [File(name, Path(name), role) for name in names]


def named(*names):
    return [File(name, Path(name)) for name in names]


def lumo(name, folder=""):
    sides = named(f"{folder}{name}.png", f"{folder}manifest.xml", f"{folder}.validated")
    return cubes(*(f"{folder}{prefix}{name}" for prefix in ("WHITEREF_", "DARKREF_", ""))) + sides


def sort(files):
    """Each sample's white and dark headers, and the refusals."""
    batch = PIPELINE.assemble_captures(files, Path())
    for source in batch.sources:
        assert [file.role for file in source.files] == ["", "", "white", "white", "dark", "dark"][
            : len(source.files)
        ]
    references = {
        s.sample_name: [file.name.removesuffix(".hdr") for file in s.files[2::2]] for s in batch.sources
    }
    return references, batch.refusals


@pytest.mark.parametrize(
    ("header", "data", "sample"),
    [
        ("x.hdr", "x", "x"),
        ("X.HDR", "x.Img", "X"),
        ("x.raw.hdr", "x.raw", "x"),
        ("lot.7.hdr", "lot.7", "lot.7"),
        ("lot.7.hdr", "lot.7.bil", "lot.7"),
        ("a\\b\\x.hdr", "a\\b\\x.dat", "x"),
        ("plot4/raw_0.hdr", "plot4/raw_0", "plot4"),
        ("white_rice.hdr", "white_rice.raw", "white_rice"),
    ],
)
def test_a_header_finds_its_data(header, data, sample):
    (source,) = PIPELINE.assemble_captures(named(data, header), Path()).sources
    assert ([file.name for file in source.files], source.sample_name) == ([header, data], sample)


@pytest.mark.parametrize(("a", "b"), [("", ""), ("a/capture/", "b/capture/")])
def test_lumo_scans_keep_their_own_references_with_or_without_folders(a, b):
    given = cubes("w", role="white") + cubes("d", role="dark")
    assert sort(lumo("a", a) + lumo("b", b) + cubes("c") + given) == (
        {"a": [f"{a}WHITEREF_a", f"{a}DARKREF_a"], "b": [f"{b}WHITEREF_b", f"{b}DARKREF_b"], "c": ["w", "d"]},
        [],
    )


@pytest.mark.parametrize(
    "pair",
    [
        ["WHITEREF_day", "DARKREF_day"],
        ["white", "dark"],
        ["refs/whiteReference", "refs/darkReference"],
        ["white_reference_crop", "dark_reference_crop"],
    ],
)
def test_one_pair_of_references_serves_many_cubes(pair):
    assert sort(cubes(*pair, "a", "b")) == ({"a": pair, "b": pair}, [])


@pytest.mark.parametrize("pair", [["WHITEREF_a", "DARKREF_a"], ["a_white", "a_dark"]])
def test_another_cubes_references_are_not_borrowed(pair, tmp_path):
    assert sort(cubes(*pair, "a", "b")) == ({"a": pair, "b": []}, [])
    for file in cubes(*pair, "a", "b"):
        (tmp_path / file.name).touch()
    assert {file.path.stem for file in PIPELINE.find_files([tmp_path / "b.hdr"], {})} == {"b"}


def test_references_in_another_scans_folder_are_not_borrowed():
    assert sort(cubes("a/capture/WHITEREF_a", "a/capture/DARKREF_a", "b/capture/b"))[0] == {"b": []}


def test_samples_called_white_and_dark_are_not_references():
    assert sort(cubes("rice_white", "rice_dark")) == ({"rice_white": [], "rice_dark": []}, [])


def test_the_nearest_shared_reference_wins():
    references, _ = sort(cubes("mon/white", "mon/a/a", "tue/white", "tue/b"))
    assert references == {"a": ["mon/white"], "b": ["tue/white"]}


def test_a_specim_iq_scan_counts_once():
    results = named("results/REFLECTANCE_a.hdr", "results/REFLECTANCE_a.dat")
    assert (
        len(
            PIPELINE.assemble_captures(
                lumo("a", "capture/") + cubes("capture/WHITEDARKREF_a") + results, Path()
            ).sources
        )
        == 1
    )
    (source,) = PIPELINE.assemble_captures(cubes("capture/a", "capture/DARKREF_a") + results, Path()).sources
    assert (source.name, source.sample_name) == ("results/REFLECTANCE_a.hdr", "a")


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (named("x.hdr"), "x.hdr: its data file"),
        (named("x.raw"), "x.raw: its header"),
        (named("x.png"), "x.png: not an ENVI cube"),
        ([File("w.png", Path(), "white")], "w.png: a white reference must be"),
        (named("x.hdr", "x.raw", "x.img"), "could be x.raw or x.img"),
        (cubes("WHITEREF_x"), "no cube came with it"),
        (cubes("x", "white1", "white2"), "could be white1.hdr or white2.hdr"),
    ],
)
def test_what_belongs_to_no_capture_is_refused(files, cause):
    references, (refusal,) = sort(files)
    assert not references
    assert cause in refusal


def test_a_zipped_folder_gives_the_same_seeds_and_a_bad_zip_spoils_nothing(tmp_path):
    PIPELINE.write_example(tmp_path / "scans")
    shutil.make_archive(tmp_path / "good", "zip", tmp_path / "scans")
    (tmp_path / "bad.zip").write_text("not a zip")
    batch = PIPELINE.assemble_captures(PIPELINE.find_files(sorted(tmp_path.iterdir()), {}), tmp_path)
    zipped, plain = (PIPELINE.extract(source).features.values for source in batch.sources)
    assert (zipped == plain).all()
    assert ["bad.zip" in refusal for refusal in batch.refusals] == [True]


def test_naming_a_cube_brings_its_files_and_named_references_outrank_them(tmp_path):
    for file in lumo("a") + lumo("b") + cubes("tile"):
        (tmp_path / file.name).touch()

    def stems(paths, references):
        (source,) = PIPELINE.assemble_captures(PIPELINE.find_files(paths, references), tmp_path).sources
        return [file.path.stem for file in source.files[::2]]

    assert stems([tmp_path / "a.raw"], {}) == ["a", "WHITEREF_a", "DARKREF_a"]
    tile = tmp_path / "tile.hdr"
    assert stems([tmp_path / "a.hdr", tile], {"white": tile}) == ["a", "tile", "DARKREF_a"]


def test_sorting_and_checking_import_nothing_heavy():
    code = (
        "import sys, analysis.spectra.sorting, analysis.spectra.tables, analysis.spectra.bands;"
        "sys.exit(bool({'numba', 'torch', 'sklearn', 'cv2'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[3]).returncode == 0
