from django.utils.translation import gettext_lazy as _

from grainqc.accounts.api.views import UserViewSet
from grainqc.accounts.forms import UserForm
from grainqc.accounts.models import User
from grainqc.common.listing import Listing
from grainqc.common.register import Register
from grainqc.common.roles import Role

user_register = Register(
    "users",
    Listing(
        User.objects.all(),
        columns=("username", "name", "email", "role"),
        search=("username", "name", "email"),
        filters=("role",),
        empty=_("Add an account for each person. Records then show who did the work."),
        reader=Role.ADMINISTRATOR,
    ),
    viewset=UserViewSet,
    form=UserForm,
    detail_template="accounts/user.html",
)
