"""Tables as CSV or Excel downloads."""

import io
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.http import FileResponse
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.spreadsheets import write_csv, xlsx_bytes

EXPORT_FORMATS = ("csv", "xlsx")


def download_table(
    name: str, file_format: str, header: Sequence[str], rows: Iterable[Sequence[Any]]
) -> FileResponse:
    """Return a table as the download `<name>.<file_format>`."""
    if file_format not in EXPORT_FORMATS:
        raise BadInputError(_("Export as csv or as xlsx."))
    if file_format == "xlsx":
        content = xlsx_bytes({"GrainQC": (header, rows)})
    else:
        text = io.StringIO()
        write_csv(text, header, rows)
        content = text.getvalue().encode("utf-8-sig")  # without the BOM, Excel assumes a legacy encoding
    return attachment_response(io.BytesIO(content), f"{name}.{file_format}")


def download_records(name: str, file_format: str, records: Sequence[Mapping[str, Any]]) -> FileResponse:
    """Like `download_table`, for one or more mappings with the same keys in the same order."""
    return download_table(name, file_format, list(records[0]), (list(record.values()) for record in records))


def attachment_response(content: Any, name: str, inline: bool = False) -> FileResponse:
    """Return `content` as a file response, with the unsafe characters of `name` replaced."""
    plain_name = "".join(letter if letter.isprintable() and letter not in "/\\" else "_" for letter in name)
    return FileResponse(content, as_attachment=not inline, filename=plain_name)
