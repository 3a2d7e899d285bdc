"""Read a table that lists pictures, each of one kernel or one portion, as the cases of a model."""

from functools import partial
from pathlib import Path

from analysis.errors import BadInputError
from analysis.extraction import File, Source
from analysis.features import MM_PER_INCH, Features
from analysis.learning.domain_checks import resolution_finding
from analysis.parallel import map_in_processes
from analysis.pipeline import Pipeline
from analysis.readers.resolution import SCALE_CONFLICT
from analysis.readers.tables import Table


def read_image_cases(pipeline: Pipeline, table: Table, dpi: float | None) -> Features:
    """Extract one row of features from each picture named in the table's `file` column."""
    column = table.find("file")
    sources = []
    for row, name in enumerate(table.texts(column)):
        path = table.file.path.parent / Path(name.replace("\\", "/"))  # the list may come from Windows
        if not path.is_file():
            raise table.error(row, column, f"there is no file {path}." if name else "no file is named.")
        where = f"{table.name}, row {table.row_numbers[row]}: {name}"
        sources.append(Source((File(where, path),), dpi=dpi, single_object=True))
    cases = map_in_processes(partial(_case, pipeline), sources)
    for source, case in zip(sources, cases, strict=True):
        if resolution_finding(cases[0].mm_per_px, case.mm_per_px):
            raise BadInputError(
                f"{source.name} has {_scale(case)}, but the first picture has {_scale(cases[0])}. "
                "If their tags are wrong, give the true resolution with --dpi."
            )
    return Features.stack(cases)


def _case(pipeline: Pipeline, source: Source) -> Features:
    extraction = pipeline.extract(source)
    for finding in extraction.findings:
        if finding.code == SCALE_CONFLICT:
            raise BadInputError(f"{source.name}: {finding.message}")
    return pipeline.build_cases([extraction.features])


def _scale(features: Features) -> str:
    return f"{MM_PER_INCH / features.mm_per_px:.0f} dpi" if features.mm_per_px else "no known resolution"
