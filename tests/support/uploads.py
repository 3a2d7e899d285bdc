"""Small simulated cubes, tables and zips, and sending them as the batch page does."""

import zipfile
from itertools import count

from analysis.simulate.rice import simulate_paddy, write_cube

BATCH = "/api/captures/batch/"
_seeds = count()


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def lumo_folder(parent, name, references=True, **shape):
    """Every call gives another cube."""
    shape = {"samples": 56, "seeds": 2, "reference_lines": 2, **shape}
    folder = write_cube(parent, name, simulate_paddy(1).reflectance[0], seed=next(_seeds), **shape).folder
    (folder / f"{name}.png").write_bytes(b"a preview")
    (folder / "manifest.xml").write_text("<manifest/>")
    for path in [] if references else folder.glob("capture/*REF_*"):
        path.unlink()
    return folder


def spectra_table(path, names, **columns):
    rows = [["sample", *columns, 1100, 1200, 1300, 1400]]
    for row, name in enumerate(names):
        rows.append([name, *(values[row] for values in columns.values()), 0.3, 0.4, 0.5, 0.6 + row / 1e4])
    path.write_text("\n".join(",".join(map(str, row)) for row in rows))
    return path


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def send_batch(person, files, root=None, **fields):
    """The outcomes. With a `root`, each file's path below it is sent too."""
    paths = {"paths": [str(file.relative_to(root)) for file in files]} if root else {}
    response = person.upload(files, BATCH, **{"pipeline": "", **paths, **fields})
    assert response.status_code == 200, response.content
    return response.json()


def errors(outcomes):
    return [outcome["error"] for outcome in outcomes if outcome["error"]]


def destinations(outcomes):
    return {outcome["capture"]["name"]: outcome["sample_code"] for outcome in outcomes if outcome["capture"]}
