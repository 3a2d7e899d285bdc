from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth import views as auth
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import PasswordChangeView
from django.contrib.messages.views import SuccessMessageMixin
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse, reverse_lazy
from django.utils.crypto import constant_time_compare
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from grainqc.accounts.api.serializers import TokenSerializer
from grainqc.accounts.forms import TOKENS_END, FirstAdministratorForm
from grainqc.accounts.models import User
from grainqc.accounts.services import create_first_administrator, setup_key

KEY_COOKIE = "issued_key"  # carries a new token's key to the next page; a session would store it
KEY_COOKIE_SECONDS = 60

login_view = auth.LoginView.as_view(
    template_name="accounts/login.html", extra_context={"has_users": User.objects.exists}
)


@login_not_required
def setup_administrator(request: HttpRequest, key: str) -> HttpResponse:
    """The page that creates the first administrator."""
    expected = setup_key()
    if expected is None or not constant_time_compare(key, expected):
        raise Http404
    form = FirstAdministratorForm(request.POST or None)
    if form.is_valid():
        user = create_first_administrator(form.save(commit=False))
        login(request, user, "django.contrib.auth.backends.ModelBackend")
        return redirect(reverse("lab-kind-edit", query={"first": 1}))
    return render(request, "accounts/setup.html", {"form": form})


@never_cache
def account(request: HttpRequest) -> HttpResponse:
    """The user's own page, which also issues API tokens."""
    token = TokenSerializer(data=request.POST, context={"request": request})
    owner = str(request.user.pk)
    response: HttpResponse
    if request.method == "POST" and token.is_valid():
        response = redirect("account")
        response.set_signed_cookie(
            KEY_COOKIE,
            token.save()["key"],
            salt=owner,
            max_age=KEY_COOKIE_SECONDS,
            path=request.path,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Strict",
        )
        return response
    key = request.get_signed_cookie(KEY_COOKIE, "", salt=owner, max_age=KEY_COOKIE_SECONDS)
    response = render(request, "accounts/account.html", {"issued_key": key})
    response.delete_cookie(KEY_COOKIE, path=request.path)
    return response


class ChangePasswordView(SuccessMessageMixin, PasswordChangeView):
    template_name = "common/edit.html"
    title = _("Change your password")
    extra_context = {"cautions": [TOKENS_END]}
    success_url = reverse_lazy("account")
    success_message = _("Your password has been changed.")
