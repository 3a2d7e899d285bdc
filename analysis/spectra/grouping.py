"""Which files of a large folder belong together, by their names alone, before any is sent or opened."""

from collections import defaultdict
from collections.abc import Container, Sequence
from pathlib import PurePosixPath

from analysis.extraction import Batch, File, Source
from analysis.spectra import naming
from analysis.spectra.sorting import add_cubes, is_zip, pair_files
from analysis.spectra.spectrum_file import is_spectrum

CAMERA_FOLDERS = ("capture", "results")  # what Lumo and an IQ make inside a scan's own folder


def group_files(files: Sequence[File]) -> Batch:
    """A zip or a table stands as one source with no sample's name. Previews and notes are passed over."""
    paths = {file: naming.parse(file.name.lower()) for file in files}
    stems = defaultdict(set)
    for path in paths.values():
        if path.suffix in (".hdr", *naming.DATA_SUFFIXES):
            stems[path.parent].add(naming.stem(path.name))
    scan_folders = {folder.parent for folder in stems if folder.name in CAMERA_FOLDERS}

    batch, halves, zips = Batch([]), [], []
    for file, path in paths.items():
        beside = stems.get(path.parent, ())
        # In a folder that merely has a “results” inside it, pictures are not that scan's previews.
        in_scan = any(folder in scan_folders for folder in list(path.parents)[:2] if folder.name in path.stem)
        if naming.is_side_file(file.name):
            if not (in_scan or _named_after(path, beside) or path.name.startswith("whitedarkref")):
                batch.others.append(file)
        elif is_zip(file):
            zips.append(file)
        elif path.suffix in naming.TABLE_SUFFIXES or is_spectrum(file):
            if not (path.suffix == ".txt" and (beside or in_scan)):
                batch.sources.append(Source((file,)))
        else:
            (halves if naming.stem(path.name) in beside else batch.others).append(file)

    pairs = pair_files(halves, batch)
    cubes = {pair.stem for pair in pairs if not pair.role}
    shared = [pair for pair in pairs if pair.role and pair.stem not in cubes]
    for archive in zips:  # its cubes may rely on the references that lie beside it
        folder = paths[archive].parent
        references = (file for pair in shared if pair.folder == folder for file in pair.files())
        batch.sources.append(Source((archive, *references)))
    if cubes or not zips:
        add_cubes(pairs, batch)
    return batch


def _named_after(path: PurePosixPath, stems: Container[str]) -> bool:
    """Such as x.png, x.bil.png or x_rgb.png, for the cube x."""
    return any(path.name[:end] in stems for end, letter in enumerate(path.name) if not letter.isalnum())
