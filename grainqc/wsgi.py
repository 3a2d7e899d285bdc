import os
from collections.abc import Callable, Iterable
from typing import IO, Any

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "grainqc.settings")

lab = get_wsgi_application()


class WholeBody:
    """Gunicorn ends a body that was broken off as if it were whole, and Django would keep half an upload."""

    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream

    def read(self, size: int) -> bytes:
        content = self.stream.read(size)
        if len(content) < size:  # Django never asks for more than the declared length
            raise ConnectionAbortedError("The client sent less than it declared.")
        return content

    def readline(self, size: int) -> bytes:
        return self.stream.readline(size)


def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
    if environ.get("SERVER_SOFTWARE", "").startswith("gunicorn"):
        environ["wsgi.input"] = WholeBody(environ["wsgi.input"])
    return lab(environ, start_response)
