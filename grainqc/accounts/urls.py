from django.contrib.auth import views as auth
from django.urls import path
from django.utils.translation import gettext_lazy as _

from grainqc.accounts import views
from grainqc.accounts.api import TokenViewSet, UserSerializer, UserViewSet
from grainqc.accounts.forms import UserForm
from grainqc.accounts.models import User
from grainqc.common.api import routes
from grainqc.common.listing import Listing
from grainqc.common.register import Register
from grainqc.common.roles import Role

users = Register(
    "users",
    Listing(
        User.objects.all(),
        columns=("username", "name", "email", "role"),
        search=("username", "name", "email"),
        filters=("role",),
        empty=_("Add an account for each person, so that records name who did the work."),
        reader=Role.ADMINISTRATOR,
    ),
    fields=("username", "name", "email", "role"),
    editor=Role.ADMINISTRATOR,
    form=UserForm,
    serializer=UserSerializer,
    viewset=UserViewSet,
)

login = auth.LoginView.as_view(
    template_name="accounts/login.html", extra_context={"has_users": User.objects.exists}
)

urlpatterns = [
    path("login/", login, name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("setup/<str:key>/", views.setup, name="setup"),
    path("account/", views.account, name="account"),
    path("account/password/", views.ChangePassword.as_view(), name="change-password"),
    *users.pages,
]
api = [*users.api, *routes("tokens", TokenViewSet)]
