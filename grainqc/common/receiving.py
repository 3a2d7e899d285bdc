"""Receiving an upload. For a cube, hashing it and writing it out each take as long as reading the request."""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from django.core.files.uploadhandler import TemporaryFileUploadHandler

STRIDE_BYTES = 8 * 2**20


class _BackgroundThread:
    """Runs one call at a time in a thread. Its errors are raised by the next `start` or `wait`."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)  # started by the first step; ends when this is collected
        self._step: Future | None = None

    @property
    def busy(self) -> bool:
        return bool(self._step and not self._step.done())

    def start(self, step: Callable[..., object], *arguments: object) -> None:
        self.wait()
        self._step = self._thread.submit(step, *arguments)

    def wait(self) -> None:
        if self._step:
            self._step.result()


class Receiver(TemporaryFileUploadHandler):
    """An upload handler that gives each file a `sha256` attribute.

    It hashes and syncs to disk in threads while the rest is read. For a cube, each of these takes as long as
    reading the request.
    """

    def new_file(self, *arguments: Any, **options: Any) -> None:
        super().new_file(*arguments, **options)
        self.digest, self.hashed_bytes = hashlib.sha256(), 0
        self.chunks: list[bytes] = []
        self.hashing, self.syncing = _BackgroundThread(), _BackgroundThread()

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        super().receive_data_chunk(raw_data, start)
        self.chunks.append(raw_data)
        if start - self.hashed_bytes >= STRIDE_BYTES:
            self.hashing.start(self._hash, self.chunks)
            self.chunks, self.hashed_bytes = [], start
            if not self.syncing.busy:
                self.syncing.start(os.fsync, self.file.fileno())

    def file_complete(self, file_size: int) -> Any:
        self.hashing.wait()
        self._hash(self.chunks)
        self.syncing.wait()
        file: Any = super().file_complete(file_size)
        file.sha256 = self.digest.hexdigest()
        return file

    def _hash(self, chunks: list[bytes]) -> None:
        for chunk in chunks:
            self.digest.update(chunk)
