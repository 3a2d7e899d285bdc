"""Which files of a large folder belong together, by their names alone, before any is sent or opened."""

from collections import defaultdict
from collections.abc import Container, Sequence
from pathlib import PurePosixPath

from analysis.extraction import Batch, File, Source
from analysis.readers.archives import is_zip
from analysis.spectra import naming
from analysis.spectra.sorting import add_cubes, pair_files
from analysis.spectra.spectrum_file import is_spectrum


def group_files(files: Sequence[File]) -> Batch:
    """Group the files of a large folder by their names alone, before any is uploaded or opened.

    A zip or a table becomes one source with no sample name. Pictures are left for other pipelines.
    """
    paths = {file: naming.parse(file.name.lower()) for file in files}
    stems = defaultdict(set)
    for path in paths.values():
        if path.suffix in (".hdr", *naming.DATA_SUFFIXES):
            stems[path.parent].add(naming.stem(path.name))
    scans = {folder.parent: stems[folder] for folder in stems if folder.name == "capture"}  # Lumo, Specim IQ

    batch, zips = Batch([]), []
    cube_files: list[File] = []
    for file, path in paths.items():
        beside = stems.get(path.parent, ())
        in_scan = scans.get(path.parent) or scans.get(path.parent.parent, set())
        if naming.is_litter(path) or (path.suffix == ".txt" and (beside or in_scan)):
            batch.ignored.append(file)
        elif path.suffix in naming.PREVIEW_SUFFIXES:
            is_preview = _is_named_after(path, beside) or _is_named_after(path, in_scan)
            (batch.ignored if is_preview else batch.others).append(file)
        elif is_zip(file):
            zips.append(file)
        elif path.suffix in naming.TABLE_SUFFIXES or is_spectrum(file):
            batch.sources.append(Source((file,)))
        else:
            (cube_files if naming.stem(path.name) in beside else batch.others).append(file)

    pairs = pair_files(cube_files, batch)
    cubes = {pair.stem for pair in pairs if not pair.role}
    shared = [pair for pair in pairs if pair.role and pair.stem not in cubes]
    for archive in zips:  # its cubes may rely on the references that lie beside it
        folder = paths[archive].parent
        references = (file for pair in shared if pair.folder == folder for file in pair.files())
        batch.sources.append(Source((archive, *references)))
    if cubes or not zips:
        add_cubes(pairs, batch)
    return batch


def _is_named_after(path: PurePosixPath, stems: Container[str]) -> bool:
    """Whether a picture is named after a cube, such as x.png, x_rgb.png or rgbscene_x.png for the cube x."""
    breaks = [at for at, letter in enumerate(path.name) if not letter.isalnum()]
    return any(path.name[:at] in stems or path.stem[at + 1 :] in stems for at in breaks)
