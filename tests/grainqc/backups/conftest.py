import errno
import os

import pytest

from grainqc.common.storage import store_bytes
from grainqc.samples.models import SheetImport


@pytest.fixture
def home(settings, tmp_path):
    """A GRAINQC_HOME of the test's own, with no hard links, as on exFAT."""
    settings.HOME = tmp_path / "home"
    settings.FILE_UPLOAD_TEMP_DIR = settings.HOME / "tmp"
    for folder in ("alive", "damaged", "tmp"):
        (settings.HOME / folder).mkdir(parents=True)
    (settings.HOME / "installation-id").write_text("test")

    def refuse(*_, **__):
        raise OSError(errno.EPERM, "Operation not permitted")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "link", refuse)
        yield settings.HOME


@pytest.fixture
def keep(db, home):
    """`keep(content)` stores a file, and returns a record that refers to it."""
    return lambda content: SheetImport.objects.create(name="kept.csv", sha256=store_bytes(content))
