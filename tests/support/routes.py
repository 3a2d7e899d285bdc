"""Every address that the application answers."""

import re
from typing import NamedTuple

from django.urls import URLResolver, get_resolver

METHODS = ("get", "post", "put", "patch", "delete")


class Route(NamedTuple):
    name: str
    pattern: str
    methods: tuple[str, ...]

    def url(self, pk=999_999):
        return "/" + re.sub(r"<(\w+):\w+>", lambda part: str(pk) if part[1] == "int" else "x", self.pattern)


def all_routes(resolver=None, prefix="", namespace=""):
    for entry in (resolver or get_resolver()).url_patterns:
        pattern = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from all_routes(entry, pattern, f"{entry.namespace}:" if entry.namespace else namespace)
        else:
            yield Route(namespace + entry.name, pattern, _methods(entry.callback))


def _methods(view):
    if api_view := getattr(view, "cls", None):
        return tuple(name for name in METHODS if name in getattr(view, "actions", dir(api_view)))
    return ("get", "post")
