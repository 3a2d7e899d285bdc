"""Make every form and page button safe to send twice.

Django masks the CSRF token anew for each page that it renders. So two requests with the same token and the
same content are one action of the user, and no form needs a key of its own.
"""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.deprecation import MiddlewareMixin
from django.utils.translation import gettext as _
from filelock import FileLock
from rest_framework.permissions import SAFE_METHODS
from rest_framework.status import is_redirect, is_success


class SubmitOnceMiddleware(MiddlewareMixin):
    """Do a page's request once. A repeat waits for the first, and then leads where that one led.

    A request that was refused can be sent again. A form's view must redirect when it has saved.
    """

    def process_view(self, request: Any, *_view: Any) -> HttpResponse | None:
        if not (receipt := _receipt_path(request)):
            return None
        request.submission = receipt, FileLock(receipt.with_suffix(".lock"))
        request.submission[1].acquire()
        if not receipt.exists():
            return None
        messages.info(request, _("You had already sent this. It was not done a second time."))
        location = receipt.read_text()
        return HttpResponseRedirect(location) if location else HttpResponse(status=204)

    def process_response(self, request: Any, response: HttpResponse) -> HttpResponse:
        if hasattr(request, "submission"):
            receipt, lock = request.submission
            with suppress(OSError):  # a full disk must not hide that the request was done
                if is_redirect(response.status_code) or (request.htmx and is_success(response.status_code)):
                    receipt.write_text(response.get("Location", ""))
            lock.release()
        return response


def _receipt_path(request: Any) -> Path | None:
    """Return the file that marks this submission as done, or None if no page sent the request.

    All web processes share its folder, which is cleared of files older than a day.
    """
    if request.method in SAFE_METHODS:
        return None
    if request.htmx:
        page_token = request.headers.get("X-CSRFToken")
    else:
        page_token = not request.path.startswith("/api/") and request.POST.get("csrfmiddlewaretoken")
    if not (page_token and request.user.is_authenticated):
        return None
    parts = (request.user.pk, page_token, request.method, request.get_full_path(), _content(request))
    return settings.HOME / "tmp" / f"sent-{hashlib.sha256(ascii(parts).encode()).hexdigest()}"


def _content(request: HttpRequest) -> object:
    if request.content_type != "multipart/form-data":
        return request.body
    files: Any = request.FILES  # the body itself has another boundary each time
    return list(request.POST.lists()), [(f.name, f.sha256) for name in files for f in files.getlist(name)]
