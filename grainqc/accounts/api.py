from typing import Any

from django.db.models import QuerySet
from rest_framework import mixins, serializers

from grainqc.accounts.models import Token, User
from grainqc.accounts.services import give_password, issue_token
from grainqc.common.api import RecordSerializer, RecordViewSet, ViewSet
from grainqc.common.records import save_record
from grainqc.common.roles import Role, signed_in


class UserSerializer(RecordSerializer):
    password = serializers.CharField(write_only=True, required=False, trim_whitespace=False)

    def update(self, instance: User, validated_data: dict[str, Any]) -> User:
        if password := validated_data.pop("password", None):
            give_password(instance, password)
        elif not instance.password:
            instance.set_unusable_password()  # an account for a program, which uses a token
        return super().update(instance, validated_data)


class UserViewSet(RecordViewSet):
    def perform_destroy(self, instance: User) -> None:
        instance.archived = True  # never deleted: histories name their authors
        save_record(instance)


class TokenSerializer(serializers.ModelSerializer):
    key = serializers.CharField(read_only=True, required=False, help_text="Given once, on creation.")

    class Meta:
        model = Token
        fields = ("id", "name", "created_at", "key")

    def create(self, validated_data: dict[str, Any]) -> Any:
        token, key = issue_token(signed_in(self.context["request"]), validated_data.get("name", ""))
        return {"id": token.pk, "name": token.name, "created_at": token.created_at, "key": key}


class TokenViewSet(mixins.ListModelMixin, mixins.CreateModelMixin, mixins.DestroyModelMixin, ViewSet):
    """Your own API tokens."""

    queryset = Token.objects.none()
    serializer_class = TokenSerializer
    editor = Role.VIEWER
    filter_backends = ()

    def get_queryset(self) -> QuerySet[Token]:
        return Token.objects.filter(user_id=self.request.user.pk or 0)
