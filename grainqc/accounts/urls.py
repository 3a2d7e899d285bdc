from django.contrib.auth import views as auth
from django.urls import path

from grainqc.accounts import views
from grainqc.accounts.api.views import TokenViewSet, UserViewSet
from grainqc.accounts.tables import user_register
from grainqc.accounts.views import login_view
from grainqc.common.api import viewset_routes

urlpatterns = [
    path("login/", login_view, name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("setup/<str:key>/", views.setup_administrator, name="setup"),
    path("account/", views.account, name="account"),
    path("account/password/", views.ChangePasswordView.as_view(), name="change-password"),
    *user_register.pages,
]
api = [*viewset_routes("users", UserViewSet), *viewset_routes("tokens", TokenViewSet)]
