"""Sort uploaded files into captures: pair headers with data files, and cubes with references."""

from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from analysis.errors import BadInputError
from analysis.extraction import Batch, File, Source
from analysis.pipeline import Lazy
from analysis.readers.archives import is_zip, unpack_zip
from analysis.spectra.capture import is_header
from analysis.spectra.extraction import is_spectrum
from analysis.spectra.file_names import (
    DATA_SUFFIXES,
    PREVIEW_SUFFIXES,
    REFERENCE_ROLES,
    TABLE_SUFFIXES,
    WHITE_DARK,
    file_stem,
    is_ignored_file,
    is_instrument_file,
    is_side_file,
    parse_path,
    reference_role,
    sample_name_from_file,
)

# Cubes should not wait for the spreadsheet readers.
_split_table = Lazy("analysis.spectra.tables:split_table")


@dataclass(frozen=True)
class EnviPair:
    """A header and its data file."""

    header: File
    data: File
    folder: PurePosixPath
    stem: str  # lower case; for a reference, that of the cube it is named after
    role: str

    @property
    def is_in_scan_folder(self) -> bool:
        """Whether it lies in NAME/capture, where Specim's programs keep one scan's files."""
        return self.folder.parts[-2:] == (self.stem, "capture")

    def files(self) -> tuple[File, File]:
        return self.header._replace(role=self.role), self.data._replace(role=self.role)


def sort_files(files: Sequence[File], scratch: Path) -> Batch:
    """Sort files into captures, unpacking zips and splitting tables into `scratch`.

    Cubes and references are matched by name alone, since a browser may have dropped their folders.
    """
    batch = Batch([])
    unpacked = _unpack(list(dict.fromkeys(files)), scratch, batch)
    cube_stems = {file_stem(file.name).lower() for file in unpacked if is_header(file)}
    cube_files = []
    for file in unpacked:
        suffix = parse_path(file.name).suffix.lower()
        if is_side_file(file.name) and not file.role:
            continue
        if is_spectrum(file):
            batch.sources.append(Source((file,)))
        elif file.role or not _holds_spectra(file.name, cube_stems):
            cube_files.append(file)
        else:
            try:
                rows = _split_table(file, scratch)
                batch.sources.extend(rows.sources)
                batch.refusals.extend(rows.refusals)
            except BadInputError as error:
                if not (cube_stems and suffix == ".txt"):  # a camera's notes and settings
                    batch.refusals.append(str(error))
    _add_cubes(_pair_files(cube_files, batch), batch)
    if not batch.sources and not batch.refusals:
        batch.refusals.extend(_unpaired_message(file) for file in unpacked if not file.role)
    return batch


def _holds_spectra(name: str, cube_stems: Container[str]) -> bool:
    """Whether this is a table or a spectrometer's own file. Beside lot.7.hdr, lot.7 is a cube's data."""
    path = parse_path(name.lower())
    return path.suffix in TABLE_SUFFIXES or (is_instrument_file(name) and path.name not in cube_stems)


def _unpack(files: list[File], scratch: Path, batch: Batch) -> list[File]:
    unpacked = []
    for file in files:
        try:
            unpacked += unpack_zip(file, scratch) if is_zip(file) and not file.role else [file]
        except BadInputError as error:
            batch.refusals.append(str(error))
    return unpacked


def _unpaired_message(file: File) -> str:
    suffix = parse_path(file.name).suffix.lower()
    if suffix == ".hdr":
        return f"{file.name}: its data file (such as {file_stem(file.name)}.raw) is missing."
    if suffix in DATA_SUFFIXES:
        return f"{file.name}: its header ({file_stem(file.name)}.hdr) is missing."
    if file.role:
        return f"{file.name}: a {file.role} reference must be an ENVI header with its data file."
    if is_zip(file):
        return f"{file.name}: a zip inside a zip is not opened. Upload it separately."
    return f"{file.name}: not an ENVI cube (a header and a data file), a table of spectra or a zip of those."


def _pair_files(files: list[File], batch: Batch) -> list[EnviPair]:
    """Pair each header with its data file. Files that cannot be paired are added to `batch.refusals`."""
    same_stem = defaultdict(list)
    for file in files:
        same_stem[parse_path(file.name.lower()).parent, file_stem(file.name).lower(), file.role].append(file)
    stems = {stem for _, stem, _ in same_stem}
    pairs = []
    for (folder, stem, given_role), group in same_stem.items():
        named_role, cube_stem = reference_role(group[0].name, stems)
        headers = [file for file in group if is_header(file)]
        data = [file for file in group if not is_header(file)]
        for header in headers:
            # Of x.bil and x.bsq, x.bil.hdr describes the first.
            matches = [file for file in data if f"{file.name}.hdr".lower() == header.name.lower()] or data
            if len(matches) == 1:
                role = given_role or named_role
                pairs.append(EnviPair(header, matches[0], folder, cube_stem if role else stem, role))
            elif matches:
                names = " or ".join(file.name for file in matches[:2])
                batch.refusals.append(
                    f"{header.name}: its data could be {names}. Zip the folders, or rename one file."
                )
        if not headers or not data:
            batch.refusals.extend(_unpaired_message(file) for file in group)
    return pairs


def _add_cubes(pairs: list[EnviPair], batch: Batch) -> None:
    """Add each cube to the batch as a source, with the white and dark references that suit it."""
    # A file named as a reference is not also a cube, though `*.hdr` lists it among them.
    given = {pair.header.path for pair in pairs if pair.header.role}
    pairs = [pair for pair in pairs if pair.header.role or pair.header.path not in given]
    cubes = [pair for pair in pairs if not pair.role]
    stems = {cube.stem for cube in cubes}
    references = {
        role: ReferenceFiles([pair for pair in pairs if pair.role == role], stems) for role in REFERENCE_ROLES
    }
    white_darks = {(pair.folder, pair.stem): pair for pair in pairs if pair.role == WHITE_DARK}
    if not cubes:
        without_cube = (pair.header.name for pair in pairs if not pair.header.role)
        batch.refusals.extend(
            f"{name}: this is a reference, and no cube came with it. Upload it with its cube."
            for name in without_cube
        )
    for cube in _without_duplicates(cubes, references["white"]):
        try:
            chosen = [pair for role in REFERENCE_ROLES if (pair := references[role].choose(cube))]
        except BadInputError as error:
            batch.refusals.append(str(error))
            continue
        lacks = tuple(role for role in REFERENCE_ROLES if role not in {pair.role for pair in chosen})
        if "white" not in lacks and (white_dark := white_darks.get((chosen[0].folder, chosen[0].stem))):
            chosen.append(white_dark)
        files = tuple(file for pair in (cube, *chosen) for file in pair.files())
        batch.sources.append(
            Source(files, sample_name=sample_name_from_file(cube.header.name), missing_roles=lacks)
        )


class ReferenceFiles:
    """The white references of a batch, or the dark ones."""

    def __init__(self, pairs: list[EnviPair], cube_stems: set[str]) -> None:
        self.given = [pair for pair in pairs if pair.header.role]
        self.found = [pair for pair in pairs if not pair.header.role]
        self.shared = [pair for pair in self.found if pair.stem not in cube_stems]
        self.named_after = defaultdict(list)
        for pair in self.found:
            self.named_after[pair.stem].append(pair)
        self.shared_in = defaultdict(list)
        for pair in self.shared:
            self.shared_in[pair.folder].append(pair)

    def choose(self, cube: EnviPair) -> EnviPair | None:
        """Return the cube's reference, if there is one.

        In order of preference: the one named after the cube, the nearest shared one, the given one.
        Another cube's is never taken.
        """
        own = self.named_after.get(cube.stem, [])
        folders = (cube.folder, *cube.folder.parents)
        for candidates in (
            [pair for pair in own if pair.folder == cube.folder],
            own,
            *(self.shared_in.get(folder, []) for folder in folders),
            self.shared if len(self.shared) == 1 and not self.shared[0].is_in_scan_folder else [],
            self.given,
        ):
            if len(candidates) > 1:
                first, second = (pair.header.name for pair in candidates[:2])
                raise BadInputError(
                    f"{cube.header.name}: its {candidates[0].role} reference could be {first} or "
                    f"{second}. Upload only one of them."
                )
            if candidates:
                return candidates[0]
        return None


def _without_duplicates(cubes: list[EnviPair], whites: ReferenceFiles) -> list[EnviPair]:
    """Keep one cube of each scan that a Specim IQ saved both as counts and as reflectance.

    The counts are kept if they have a white reference, because they also show which pixels saturated.
    """
    stems = {cube.stem for cube in cubes}
    doubled = (stem for stem in stems if f"reflectance_{stem}" in stems)
    spare = {f"reflectance_{stem}" if stem in whites.named_after else stem for stem in doubled}
    return [cube for cube in cubes if cube.stem not in spare]


def group_files(files: Sequence[File]) -> Batch:
    """Group the files of a large folder by their names alone, before any is uploaded or opened.

    A zip or a table becomes one source with no sample name. Pictures are left for other pipelines.
    """
    paths = {file: parse_path(file.name.lower()) for file in files}
    stems = defaultdict(set)
    for path in paths.values():
        if path.suffix in (".hdr", *DATA_SUFFIXES):
            stems[path.parent].add(file_stem(path.name))
    scans = {folder.parent: stems[folder] for folder in stems if folder.name == "capture"}  # Lumo, Specim IQ

    batch, zips = Batch([]), []
    cube_files: list[File] = []
    for file, path in paths.items():
        beside = stems.get(path.parent, ())
        in_scan = scans.get(path.parent) or scans.get(path.parent.parent, set())
        if is_ignored_file(path) or (path.suffix == ".txt" and (beside or in_scan)):
            batch.ignored.append(file)
        elif path.suffix in PREVIEW_SUFFIXES:
            is_preview = _is_named_after(path, beside) or _is_named_after(path, in_scan)
            (batch.ignored if is_preview else batch.others).append(file)
        elif is_zip(file):
            zips.append(file)
        elif _holds_spectra(file.name, beside) or is_spectrum(file):
            batch.sources.append(Source((file,)))
        else:
            (cube_files if file_stem(path.name) in beside else batch.others).append(file)

    pairs = _pair_files(cube_files, batch)
    cubes = {pair.stem for pair in pairs if not pair.role}
    shared = [pair for pair in pairs if pair.role and pair.stem not in cubes]
    for archive in zips:  # its cubes may rely on the references that lie beside it
        folder = paths[archive].parent
        references = (file for pair in shared if pair.folder == folder for file in pair.files())
        batch.sources.append(Source((archive, *references)))
    if cubes or not zips:
        _add_cubes(pairs, batch)
    return batch


def _is_named_after(path: PurePosixPath, stems: Container[str]) -> bool:
    """Whether a picture is named after a cube, such as x.png, x_rgb.png or rgbscene_x.png for the cube x."""
    breaks = [at for at, letter in enumerate(path.name) if not letter.isalnum()]
    return any(path.name[:at] in stems or path.stem[at + 1 :] in stems for at in breaks)
