"""Recognise cubes, references and side files by their names, and find them on disk."""

import re
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from functools import cache
from pathlib import Path, PurePosixPath

from analysis.errors import BadInputError
from analysis.extraction import File

DATA_SUFFIXES = (".raw", ".img", ".dat", ".bil", ".bip", ".bsq", ".bin", ".hyspex", ".cube", ".spec")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")
INSTRUMENT_SUFFIXES = (".jdx", ".dx", ".jcm", ".jcamp", ".spc", ".asd", ".opus")
# What cameras and file managers write beside the data.
PREVIEW_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
NOTE_SUFFIXES = (".xml", ".xsl", ".json", ".log", ".ini", ".db", ".nav", ".lcf", ".times", ".sta", ".enp")
REFERENCE_ROLES = ("white", "dark")
WHITE_DARK = "whitedark"  # the role of a dark reference at the white's exposure, which a Specim IQ may add

# "white" alone is not enough within a longer name: white_rice_01 is a sample.
_REFERENCE = re.compile(r"(?<![a-z])(whitedark|white|dark|black)[ _-]?(?:reference|ref|current)(?![a-z])")
_BARE_REFERENCE = re.compile(r"(?:ref(?:erence)?[ _-]?)?(white|dark)[ _-]?\d*")
_AFFIX = re.compile(r"^(white|dark)(?=[ _-])|(?<=[ _-])(white|dark)$")


def parse_path(name: str) -> PurePosixPath:
    """Parse a file name that may have Windows separators."""
    return PurePosixPath(name.replace("\\", "/"))


def file_stem(name: str) -> str:
    """Return the name without folder and ENVI suffixes.

    That is `x` for `folder/x.hdr`, `x.raw.hdr`, `x.raw` and `x`, but all of `lot.7`.
    """
    path = parse_path(name)
    if path.suffix.lower() == ".hdr":
        path = path.with_suffix("")
    return path.stem if path.suffix.lower() in DATA_SUFFIXES else path.name


def is_instrument_file(name: str) -> bool:
    """Whether this is named as a spectrometer's own file. OPUS numbers a sample's scans: x.0, x.1."""
    suffix = parse_path(name.lower()).suffix
    return suffix in INSTRUMENT_SUFFIXES or bool(re.fullmatch(r"\.\d{1,4}", suffix))


def is_side_file(name: str) -> bool:
    """Whether this is a preview picture, or another file written beside the data."""
    path = parse_path(name.lower())
    return path.suffix in PREVIEW_SUFFIXES or is_ignored_file(path)


def is_ignored_file(path: PurePosixPath) -> bool:
    """Whether no pipeline can use this file. `path` is in lower case."""
    return path.suffix in NOTE_SUFFIXES or path.name.startswith((".", "~$")) or "__macosx" in path.parts


def reference_role(name: str, stems: Container[str]) -> tuple[str, str]:
    """Return a file's role as a reference and the stem of its cube; each is "" if the name omits it.

    `stems` are those of the files that came with it. All stems are in lower case.
    """
    text = file_stem(name).lower()
    if match := _REFERENCE.search(text) or _BARE_REFERENCE.fullmatch(text):
        return match[1].replace("black", "dark"), text.replace(match[0], "", 1).strip(" _-")
    # x_white and x_dark are references only when they come together with x.
    if match := _AFFIX.search(text):
        before, after = text[: match.start()], text[match.end() :]
        cube = (before + after).strip(" _-")
        if all(member in stems for member in (cube, *(before + role + after for role in REFERENCE_ROLES))):
            return match[0], cube
    return "", ""


def sample_name_from_file(name: str) -> str:
    """Return the name of the sample that a cube's file name implies."""
    text = file_stem(name).removeprefix("REFLECTANCE_")
    # Headwall calls every cube raw or data, and names the folder instead.
    if re.fullmatch(r"(raw|data)(_\d+)?", text.lower()) and (folder := parse_path(name).parent.name):
        return folder.removesuffix(".zip")
    return text


class Folder:
    """The headers and data files in one folder."""

    def __init__(self, path: Path) -> None:
        self.by_stem = defaultdict(list)
        for file in sorted(path.iterdir()):
            if file.is_file() and not is_side_file(file.name):
                self.by_stem[file_stem(file.name).lower()].append(file)
        # By the stem of their cube, or "" for those that any cube may use.
        self.references: dict[str, list[Path]] = defaultdict(list)
        for stem, files in self.by_stem.items():
            role, cube = reference_role(stem, self.by_stem)
            if role and any(file.suffix.lower() == ".hdr" for file in files):
                self.references[cube if cube in self.by_stem else ""] += files

    def header_and_data(self, path: Path) -> list[Path]:
        """Return `path` with the header or data file that belongs to it."""
        same_stem = self.by_stem.get(file_stem(path.name).lower(), [])
        # Beside x.bil and x.bsq, x.bil.hdr means the first.
        exact = [
            file for file in same_stem if path.name == f"{file.name}.hdr" or file.name == f"{path.name}.hdr"
        ]
        return [path, *(exact or same_stem)]

    def references_for(self, path: Path) -> list[Path]:
        if not any(file.suffix.lower() == ".hdr" for file in self.header_and_data(path)):
            return []
        return self.references.get(file_stem(path.name).lower(), []) + self.references.get("", [])


def find_files(paths: Sequence[Path], references: Mapping[str, Path]) -> list[File]:
    """Expand the paths that a person gives into all the files that they need.

    A folder gives all its files. A header or a data file gives both, and the references beside them.
    `references` are by role, and replace any that would have been found.
    """
    for path in (*paths, *references.values()):
        if not path.exists():
            raise BadInputError(f"{path}: there is no such file or folder.")
    folder = cache(Folder)
    found: list[Path] = []
    for path in paths:
        if not path.is_dir():
            found += folder(path.parent).header_and_data(path) + folder(path.parent).references_for(path)
        elif inside := [inner for inner in sorted(path.rglob("*")) if inner.is_file()]:
            found += inside
        else:
            raise BadInputError(f"{path}: the folder is empty.")
    stems = {file_stem(path.name).lower() for path in found}
    found = [path for path in found if reference_role(path.name, stems)[0] not in references]
    files = [File(str(path), path) for path in found]
    for role, path in references.items():
        files += (File(str(part), part, role) for part in folder(path.parent).header_and_data(path))
    return list(dict.fromkeys(files))
