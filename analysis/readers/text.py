"""Turn a text file's bytes into text, in the encoding that a person named or else the one chardet finds."""

import codecs
import re
from typing import NamedTuple

from analysis.errors import BadInputError

ENCODINGS = {  # those that are offered by name
    "utf-8": "Unicode (UTF-8)",
    "utf-16": "Unicode (UTF-16)",
    "cp1252": "Western European (Windows-1252)",
    "cp1250": "Central European (Windows-1250)",
    "cp1251": "Cyrillic (Windows-1251)",
    "gb18030": "Simplified Chinese (GB18030)",
    "cp932": "Japanese (Shift JIS)",
    "cp1254": "Turkish (Windows-1254)",
    "cp1253": "Greek (Windows-1253)",
    "cp1257": "Baltic (Windows-1257)",
    "cp949": "Korean (Windows-949)",
    "cp874": "Thai (Windows-874)",
    "big5hkscs": "Traditional Chinese (Big5)",
    "cp1256": "Arabic (Windows-1256)",
    "cp1255": "Hebrew (Windows-1255)",
    "cp1258": "Vietnamese (Windows-1258)",
}
COMMON = {"cp1252", "cp1250", "cp1251", "gb18030", "cp932"}
# “°C” in Windows-1252 is a likely character of Big5 and of Windows-949, but not of its subset EUC-KR.
DETECTED = {*ENCODINGS, "euc_kr", "utf-8-sig", "utf-16-le"} - {"big5hkscs", "cp949"}
CLEAR_LEAD = 1.5  # chardet is sure of a reading that scores this many times as much as any other
CLEAR_LEAD_OVER_COMMON = 3  # the same, for a rarer encoding over a common one
ACCENTED_WORD = re.compile(rb"(?<![^\s,;])[^\s,;\x80-\xff]*+[\x80-\xff][^\s,;]*")


class Decoding(NamedTuple):
    """How a text file was decoded."""

    encoding: str = ""  # blank for a workbook
    rivals: tuple[str, ...] = ()  # about as likely, and giving other letters


def encoding_name(name: str) -> str:
    """Return Python's name for an encoding, such as cp1254 for Windows-1254."""
    try:
        found = codecs.lookup(re.sub("^windows-?", "cp", name.strip().lower())).name
        "a".encode(found)  # fails for codecs that are not of text, such as base64
    except (LookupError, ValueError):
        known = ", ".join(ENCODINGS)
        raise BadInputError(f"“{name[:40]}” is not an encoding. Choose from {known}.") from None
    return found


def decode(data: bytes, name: str, encoding: str) -> tuple[str, Decoding]:
    """Return the text of a file's bytes, and how it was decoded."""
    decoding = Decoding(encoding) if encoding else _detect(data)
    try:
        text = data.decode(decoding.encoding, "strict" if encoding else "replace")
    except UnicodeError:
        raise BadInputError(f"{name}: it is not in {encoding}. Choose another encoding.") from None
    except LookupError:  # chardet found no text
        text = "\0"
    if "\0" in text:
        read_as = f"read as {encoding}, it is " if encoding else ""
        raise BadInputError(f"{name}: {read_as}not a table in CSV, TSV, XLSX, XLS or ODS format.")
    return text.removeprefix("\ufeff"), decoding


def _detect(data: bytes) -> Decoding:
    import chardet  # slow to import, and seldom needed

    # Show chardet the non-ASCII words only: among many ASCII words, it would miss a single one.
    evidence = data if data.isascii() or b"\0" in data else b" ".join(ACCENTED_WORD.findall(data))
    found = chardet.detect_all(
        evidence,
        ignore_threshold=True,
        include_encodings=DETECTED,
        max_bytes=len(data) + 1,
        compat_names=False,
    )
    is_rare = found[0]["encoding"] not in COMMON
    by_reading: dict[str, str] = {}
    for one in sorted(found, key=lambda one: one["encoding"] not in COMMON):
        lead = CLEAR_LEAD_OVER_COMMON if is_rare and one["encoding"] in COMMON else CLEAR_LEAD
        if (encoding := one["encoding"]) and lead * one["confidence"] >= found[0]["confidence"]:
            by_reading.setdefault(evidence.decode(encoding, "replace"), encoding)
    first, *rivals = by_reading.values() or [""]
    return Decoding(first, tuple(rivals))
