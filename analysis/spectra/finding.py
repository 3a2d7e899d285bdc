"""From the paths that a person types to all the files that they mean."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.spectra import naming


class Folder:
    """The headers and data files in one folder."""

    def __init__(self, path: Path) -> None:
        self.by_stem = defaultdict(list)
        for file in sorted(path.iterdir()):
            if file.is_file() and not naming.is_side_file(file.name):
                self.by_stem[naming.stem(file.name).lower()].append(file)
        # By the stem of their cube, or "" for those that any cube may use.
        self.references: dict[str, list[Path]] = defaultdict(list)
        for stem, files in self.by_stem.items():
            role, cube = naming.reference_role(stem, self.by_stem)
            if role and any(file.suffix.lower() == ".hdr" for file in files):
                self.references[cube if cube in self.by_stem else ""] += files

    def header_and_data(self, path: Path) -> list[Path]:
        """Return `path` with the header or data file that belongs to it."""
        same_stem = self.by_stem.get(naming.stem(path.name).lower(), [])
        # Beside x.bil and x.bsq, x.bil.hdr means the first.
        exact = [
            file for file in same_stem if path.name == f"{file.name}.hdr" or file.name == f"{path.name}.hdr"
        ]
        return [path, *(exact or same_stem)]

    def references_for(self, path: Path) -> list[Path]:
        if not any(file.suffix.lower() == ".hdr" for file in self.header_and_data(path)):
            return []
        own = self.references.get(naming.stem(path.name).lower(), []) + self.references.get("", [])
        return own or (next(iter(self.references.values())) if len(self.references) == 1 else [])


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
    stems = {naming.stem(path.name).lower() for path in found}
    found = [path for path in found if naming.reference_role(path.name, stems)[0] not in references]
    files = [File(str(path), path) for path in found]
    for role, path in references.items():
        files += (File(str(part), part, role) for part in folder(path.parent).header_and_data(path))
    return list(dict.fromkeys(files))
