import errno
import hashlib
import random

import pytest

from grainqc.common import storage
from grainqc.common.storage import HashingUploadHandler

CHUNK = 1000


def receive(content):
    receiver = HashingUploadHandler()
    receiver.new_file("files", "cube.raw", "application/octet-stream", None)
    for start in range(0, len(content), CHUNK):
        receiver.receive_data_chunk(content[start : start + CHUNK], start)
    return receiver.file_complete(len(content))


@pytest.fixture(autouse=True)
def short_strides(monkeypatch):
    monkeypatch.setattr("grainqc.common.storage.STRIDE_BYTES", 3 * CHUNK)


@pytest.mark.parametrize("size", [0, 10, 4000, 100_001])
def test_a_file_arrives_whole_with_its_hash(size):
    content = random.Random(size).randbytes(size)
    with receive(content) as file:
        assert (file.read(), file.sha256) == (content, hashlib.sha256(content).hexdigest())


def test_a_write_that_fails_in_the_background_fails_the_upload(monkeypatch):
    def fail(_descriptor):
        raise OSError(errno.EIO, "Input/output error")

    monkeypatch.setattr(storage.os, "fsync", fail)
    with pytest.raises(OSError, match="Input/output"):
        receive(bytes(5 * CHUNK))
