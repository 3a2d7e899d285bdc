import os
from collections.abc import Callable, Iterable
from typing import IO, Any

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "grainqc.settings")

django_application = get_wsgi_application()


class LengthCheckedInput:
    """A request body that raises if it ends early.

    Gunicorn ends an interrupted body as if it were complete, so Django would store half an upload.
    """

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
        environ["wsgi.input"] = LengthCheckedInput(environ["wsgi.input"])
    return django_application(environ, start_response)
