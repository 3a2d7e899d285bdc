"""Who may do what. Each role can do all that the one before it can."""

from collections.abc import Callable
from functools import wraps
from typing import Any

from django.core.exceptions import PermissionDenied
from django.db import models
from django.http import HttpRequest, HttpResponseBase
from django.utils.translation import gettext_lazy as _
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.request import Request

View = Callable[..., HttpResponseBase]


class Role(models.TextChoices):
    VIEWER = "viewer", _("Viewer")
    TECHNICIAN = "technician", _("Technician")
    MANAGER = "manager", _("Manager")
    ADMINISTRATOR = "administrator", _("Administrator")

    def held_by(self, user: Any) -> bool:
        """Whether `user` has this role or a higher one."""
        return hasattr(user, "role") and Role.values.index(user.role) >= Role.values.index(self)

    def require(self, user: Any) -> None:
        if not self.held_by(user):
            raise PermissionDenied(_("This needs the role “%(role)s”.") % {"role": self.label})


def role_required(role: Role) -> Callable[[View], View]:
    """Decorate a view so that it raises PermissionDenied unless the user has `role` or a higher one."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
            role.require(request.user)
            return view(request, *args, **kwargs)

        return guarded

    return decorate


class HasRole(BasePermission):
    """The API's permission: reading needs the view's `reader` role, and writing its `editor` role."""

    def has_permission(self, request: Request, view: Any) -> bool:
        if not request.user.is_authenticated:
            return False
        if request.method in SAFE_METHODS:
            getattr(view, "reader", Role.VIEWER).require(request.user)
        else:
            getattr(view, "editor", Role.ADMINISTRATOR).require(request.user)
        return True
