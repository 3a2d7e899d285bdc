from django.db.models import QuerySet
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework import mixins

from grainqc.accounts.api.serializers import TokenSerializer, UserSerializer
from grainqc.accounts.models import Token, User
from grainqc.common.api import RecordViewSet, ViewSet
from grainqc.common.records import save_record
from grainqc.common.roles import Role


class UserViewSet(RecordViewSet):
    queryset = User.objects.all()
    serializer_class = UserSerializer
    filterset_fields = ("role", "username", "archived")
    search_fields = ("username", "name", "email")
    reader = Role.ADMINISTRATOR
    editor = Role.ADMINISTRATOR

    def perform_destroy(self, instance: User) -> None:
        instance.archived = True  # never deleted: histories name their authors
        save_record(instance)


class TokenViewSet(mixins.ListModelMixin, mixins.CreateModelMixin, mixins.DestroyModelMixin, ViewSet):
    """Your own API tokens. An administrator can also list another `user`'s, and revoke any."""

    queryset = Token.objects.none()
    serializer_class = TokenSerializer
    editor = Role.VIEWER
    filter_backends = (DjangoFilterBackend,)
    filterset_fields = ("user",)

    def get_queryset(self) -> QuerySet[Token]:
        is_for_anyone = self.action == "destroy" or self.request.query_params.get("user")
        if is_for_anyone and Role.ADMINISTRATOR.held_by(self.request.user):
            return Token.objects.all()
        return Token.objects.filter(user_id=self.request.user.pk or 0)
