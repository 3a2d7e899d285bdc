"""The errors that services raise, and their conversion to API responses."""

from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.exceptions import TooManyFilesSent, ValidationError
from django.utils.translation import gettext as _
from rest_framework import serializers
from rest_framework.response import Response

from analysis.errors import BadInputError


class ConflictError(BadInputError):
    """The request is valid, but the record's current state rules it out. The API returns 409."""


class StaleEditError(ConflictError):
    """Someone else saved after the user began to edit. The message shows both values of what differs."""

    def __init__(self, subject: object, differences: Iterable[tuple[object, str, str]]) -> None:
        """Each of `differences` is a name, the stored value and the user's value."""
        lines = [_("Someone else changed “%s” while you were editing it.") % subject]
        lines += [
            _("%(name)s: now “%(stored)s”, yours “%(yours)s”.")
            % {"name": name, "stored": stored or "–", "yours": yours or "–"}
            for name, stored, yours in differences
        ]
        super().__init__(" ".join(lines))


def api_exception_handler(error: Exception, context: dict[str, Any]) -> Response | None:
    """DRF's exception handler, extended to turn the services' and models' errors into 400 or 409."""
    from rest_framework.views import exception_handler  # that module reads the settings which name this one

    if isinstance(error, TooManyFilesSent):
        limit = settings.DATA_UPLOAD_MAX_NUMBER_FILES
        error = BadInputError(
            _("One upload can hold %d files at most. Send them in several parts, or as a zip.") % limit
        )
    if isinstance(error, BadInputError):
        return Response({"detail": str(error)}, status=409 if isinstance(error, ConflictError) else 400)
    if isinstance(error, ValidationError):
        error = serializers.ValidationError(serializers.as_serializer_error(error))
    return exception_handler(error, context)
