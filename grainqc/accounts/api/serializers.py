from typing import Any

from rest_framework import serializers

from grainqc.accounts.authentication import current_user
from grainqc.accounts.models import Token, User
from grainqc.accounts.services import issue_token, validate_and_set_password
from grainqc.common.api import RECORD_FIELDS, RecordSerializer


class UserSerializer(RecordSerializer):
    password = serializers.CharField(write_only=True, required=False, trim_whitespace=False)

    class Meta(RecordSerializer.Meta):
        model = User
        fields = ("id", "username", "name", "email", "role", *RECORD_FIELDS, "password")

    def update(self, instance: User, validated_data: dict[str, Any]) -> User:
        if password := validated_data.pop("password", None):
            validate_and_set_password(instance, password)
        elif not instance.password:
            instance.set_unusable_password()  # an account for a program, which uses a token
        return super().update(instance, validated_data)


class TokenSerializer(serializers.ModelSerializer):
    key = serializers.CharField(read_only=True, required=False, help_text="Given once, on creation.")

    class Meta:
        model = Token
        fields = ("id", "name", "created_at", "key")

    def create(self, validated_data: dict[str, Any]) -> Any:
        token, key = issue_token(current_user(self.context["request"]), validated_data.get("name", ""))
        return {"id": token.pk, "name": token.name, "created_at": token.created_at, "key": key}
