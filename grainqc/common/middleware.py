"""Plain error responses for malformed or oversized requests, and for a full disk or a lost database."""

import logging
import sys

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.db import DataError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse, UnreadablePostError
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from django.views import defaults

from grainqc.common.damage import DamagedFileError
from grainqc.common.storage import DISK_FULL, available_bytes, is_disk_full

logger = logging.getLogger(__name__)


class BadRequestMiddleware(MiddlewareMixin):
    """Refuse null characters and oversized uploads, and turn errors from malformed input into 400."""

    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        if "\0" in request.path or "%00" in request.META.get("QUERY_STRING", ""):
            return _error_response(request, 400, _("An address cannot hold a null character."))
        if request.content_type != "multipart/form-data":
            return None
        length = str(request.META.get("CONTENT_LENGTH", ""))
        size_bytes = int(length) if length.isdecimal() else 0
        if size_bytes > settings.MAX_UPLOAD_BYTES:
            too_large = _("One upload can hold %d GB at most.") % (settings.MAX_UPLOAD_BYTES // 10**9)
            return _error_response(request, 413, too_large)
        return _error_response(request, 507, str(DISK_FULL)) if size_bytes > available_bytes() else None

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        for handler in request.upload_handlers:
            handler.upload_interrupted()  # or gigabytes stay on the disk until garbage is collected
        if isinstance(error, DamagedFileError):
            return _damage_response(request, error)
        if isinstance(error, UnreadablePostError):
            return _error_response(
                request, 400, _("The connection was lost, so nothing was saved. Try again.")
            )
        if isinstance(error, RecursionError) and request.content_type == "application/json":
            return _error_response(request, 400, _("The JSON is nested too deeply."))
        # The databases' drivers refuse some values that any field could carry, each in its own way.
        if not isinstance(error, DataError | OverflowError | UnicodeEncodeError):
            return None
        logger.warning("%s %s was refused.", request.method, request.path, exc_info=error)
        return _error_response(
            request, 400, _("A number is too large, or a text has a character that cannot be saved.")
        )


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    """Django's `handler400`, which names the limit that was passed, and answers the API in JSON."""
    if isinstance(exception, RequestDataTooBig):
        message = _("A request can hold %d MB at most, apart from files. Send it in several parts.")
        return _error_response(request, 400, message % (settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20))
    if isinstance(exception, TooManyFieldsSent):
        message = _("A request can hold %d fields at most. Send it in several parts.")
        return _error_response(request, 400, message % settings.DATA_UPLOAD_MAX_NUMBER_FIELDS)
    if request.path.startswith("/api/"):
        return _error_response(request, 400, _("The address or form is not valid"))
    return defaults.bad_request(request, exception)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`. Unlike middleware, it also sees errors raised before a view is reached."""
    error = sys.exception()
    if is_disk_full(error):
        return _error_response(request, 507, str(DISK_FULL))
    if isinstance(error, OperationalError | InterfaceError):
        return _error_response(request, 503, _("The database does not answer. Try again in a moment."))
    return _error_response(
        request,
        500,
        _("Check whether your work was saved. Tell your administrator: the server’s log shows the cause."),
    )


def _damage_response(request: HttpRequest, error: DamagedFileError) -> HttpResponse:
    """Name the damaged file. A browser gets a page that repairs it, also where it follows a link to a PDF."""
    if request.path.startswith("/api/") and "text/html" not in request.headers.get("Accept", ""):
        return _error_response(request, 409, str(error))
    return render(request, "common/damaged.html", {"file": error.file}, status=409)


def _error_response(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    return HttpResponse(render_to_string("500.html", {"message": message}), status=status)
