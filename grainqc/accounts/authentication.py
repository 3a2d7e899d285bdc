from django.utils.translation import gettext as _
from rest_framework import authentication, exceptions

from grainqc.accounts.models import Token, User


class TokenAuthentication(authentication.TokenAuthentication):
    def authenticate_credentials(self, key: str) -> tuple[User, Token]:
        tokens = Token.objects.select_related("user").filter(user__archived=False)
        if token := tokens.filter(digest=Token.digest_of(key)).first():
            return token.user, token
        raise exceptions.AuthenticationFailed(_("This token is not valid."))
