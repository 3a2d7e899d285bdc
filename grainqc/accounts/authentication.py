"""Identify the user and the address behind a request."""

from typing import cast

from django.http import HttpRequest
from django.utils.translation import gettext as _
from rest_framework import authentication, exceptions
from rest_framework.request import Request

from grainqc.accounts.models import Token, User
from grainqc.common.caseless import fold


class TokenAuthentication(authentication.TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        tokens = Token.objects.select_related("user").filter(user__archived=False)
        if token := tokens.filter(digest=Token.hash_key(key)).first():
            return token.user, token
        raise exceptions.AuthenticationFailed(_("This token is not valid."))


def client_ip_behind_proxy(request: HttpRequest) -> str:
    """Return the client's IP address: the last in X-Forwarded-For, since a client can forge the others."""
    return request.headers.get("X-Forwarded-For", "").split(",")[-1].strip() or request.META["REMOTE_ADDR"]


def lockout_username(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """Return the name that failed logins count against: one for all the spellings that log in."""
    return fold((credentials or request.POST).get("username") or "")


def current_user(request: HttpRequest | Request) -> User:
    """Return the user of a request that has passed the login check."""
    return cast(User, request.user)
