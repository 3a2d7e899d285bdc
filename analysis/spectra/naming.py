"""What the names of a camera's files say about them."""

import re
from collections.abc import Container
from pathlib import PurePosixPath

DATA_SUFFIXES = (".raw", ".img", ".dat", ".bil", ".bip", ".bsq", ".bin", ".hyspex", ".cube", ".spec")
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods")
# What cameras and file managers write beside the data.
PREVIEW_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
NOTE_SUFFIXES = (".xml", ".xsl", ".json", ".log", ".ini", ".db", ".nav", ".lcf", ".times", ".sta", ".enp")
ROLES = ("white", "dark")

# "white" alone is not enough within a longer name: white_rice_01 is a sample.
_REFERENCE = re.compile(r"(?<![a-z])(white|dark|black)[ _-]?(?:reference|ref|current)(?![a-z])")
_BARE_REFERENCE = re.compile(r"(?:ref(?:erence)?[ _-]?)?(white|dark)[ _-]?\d*")
_AFFIX = re.compile(r"^(white|dark)(?=[ _-])|(?<=[ _-])(white|dark)$")


def parse(name: str) -> PurePosixPath:
    """Parse a file name that may have Windows separators."""
    return PurePosixPath(name.replace("\\", "/"))


def stem(name: str) -> str:
    """Return the name without folder and ENVI suffixes.

    That is `x` for `folder/x.hdr`, `x.raw.hdr`, `x.raw` and `x`, but all of `lot.7`.
    """
    path = parse(name)
    if path.suffix.lower() == ".hdr":
        path = path.with_suffix("")
    return path.stem if path.suffix.lower() in DATA_SUFFIXES else path.name


def is_side_file(name: str) -> bool:
    """Whether this is a preview picture, or another file written beside the data."""
    path = parse(name.lower())
    return path.suffix in PREVIEW_SUFFIXES or is_litter(path)


def is_litter(path: PurePosixPath) -> bool:
    """Whether no pipeline can use this file. `path` is in lower case."""
    # A Specim IQ may add a second dark frame, for its white reference.
    return (
        path.suffix in NOTE_SUFFIXES
        or path.name.startswith((".", "~$", "whitedarkref"))
        or "__macosx" in path.parts
    )


def reference_role(name: str, stems: Container[str]) -> tuple[str, str]:
    """Return a file's role ("white" or "dark") and the stem of its cube; each is "" if the name omits it.

    `stems` are those of the files that came with it. All stems are in lower case.
    """
    text = stem(name).lower()
    if match := _REFERENCE.search(text) or _BARE_REFERENCE.fullmatch(text):
        return "white" if match[1] == "white" else "dark", text.replace(match[0], "", 1).strip(" _-")
    # x_white and x_dark are references only when they come together with x.
    if match := _AFFIX.search(text):
        before, after = text[: match.start()], text[match.end() :]
        cube = (before + after).strip(" _-")
        if all(member in stems for member in (cube, *(before + role + after for role in ROLES))):
            return match[0], cube
    return "", ""


def sample_name(name: str) -> str:
    """Return the name of the sample that a cube's file name implies."""
    text = stem(name).removeprefix("REFLECTANCE_")
    # Headwall calls every cube raw or data, and names the folder instead.
    if re.fullmatch(r"(raw|data)(_\d+)?", text.lower()) and (folder := parse(name).parent.name):
        return folder.removesuffix(".zip")
    return text
