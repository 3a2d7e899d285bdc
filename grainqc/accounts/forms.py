from typing import Any

from django import forms
from django.contrib.auth.forms import BaseUserCreationForm
from django.utils.translation import gettext_lazy as _

from grainqc.accounts.models import User
from grainqc.accounts.services import validate_and_set_password
from grainqc.common.forms import RecordForm

TOKENS_END = _("If the password changes, this account's API tokens stop working.")


class FirstAdministratorForm(BaseUserCreationForm):
    class Meta:
        model = User
        fields = ("username", "name", "email")


class UserForm(RecordForm):
    new_password = forms.CharField(
        label=_("Password"), strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )
    field_order = ["username", "name", "email", "new_password", "role"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["role"].help_text = _(
            "A viewer reads. A technician also enters results and trains. A manager also signs, activates "
            "models and edits the setup. An administrator also manages users."
        )
        if self.instance.pk:
            self.fields["new_password"].required = False
            self.fields[
                "new_password"
            ].help_text = f"{_('Leave empty to keep the current password.')} {TOKENS_END}"
            self.fields["archived"].help_text = _(
                "An archived user cannot log in. Their name stays in the records."
            )

    def clean_new_password(self) -> str:
        if password := self.cleaned_data["new_password"]:
            validate_and_set_password(self.instance, password)
        return password
