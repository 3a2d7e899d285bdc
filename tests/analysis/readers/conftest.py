import pytest

from analysis.extraction import File
from analysis.readers.tables import read_table


@pytest.fixture
def read(tmp_path):
    """Read a table from its text or bytes."""

    def read(content, encoding="", **options):
        (tmp_path / "3fa9").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(File("lab.csv", tmp_path / "3fa9"), encoding=encoding, **options)

    return read
