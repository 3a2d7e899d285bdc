from typing import Any

from django.contrib.auth import middleware
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from rest_framework.status import HTTP_401_UNAUTHORIZED


class LoginRequiredMiddleware(middleware.LoginRequiredMiddleware):
    """Lead a person whose login has ended to the login page, and from there back to where they were."""

    def handle_no_permission(self, request: HttpRequest, view_func: Any) -> HttpResponseRedirect:
        if request.method == "POST":  # a form's address may have no page
            return redirect_to_login(request.headers.get("Referer", "/"))
        return redirect_to_login(request.get_full_path())

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        """Also redirect a browser that follows a link into the API, such as to a PDF."""
        is_browsing = request.headers.get("Accept", "").startswith("text/html,application/xhtml+xml")
        if response.status_code == HTTP_401_UNAUTHORIZED and is_browsing:
            return self.handle_no_permission(request, None)
        return response
