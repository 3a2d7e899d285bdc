import django_tables2 as tables
from django.urls import path
from django.utils.translation import gettext_lazy as _

from grainqc.common.api import routes
from grainqc.common.listing import Listing
from grainqc.results.models import Alarm
from grainqc.results.monitoring import api as endpoints
from grainqc.results.monitoring import views

alarms = Listing(
    Alarm.objects.select_related("model__crop", "model__fraction").defer("model__report"),
    columns=("raised_at", "model", "suspends", "closed_at", "closed_by", "conclusion"),
    special_columns={"closed_by": tables.Column()},
    search=("model__crop__name", "model__targets", "conclusion"),
    filters=("suspends",),
    empty=_("No model has raised an alarm. Lab values typed after a prediction are what checks it."),
)

pages = [
    path("alarms/", alarms.page, name="alarm-list"),
    path("models/<int:pk>/monitoring/", views.monitoring, name="modelversion-monitoring"),
    path("models/<int:pk>/checks/", views.checks, name="modelversion-checks"),
    path("models/<int:pk>/measure-next/", views.measure_next, name="modelversion-measure-next"),
]
api = [
    *routes("alarms", endpoints.AlarmViewSet),
    *routes("checks", endpoints.CheckViewSet),
    *routes("shortlists", endpoints.ShortlistViewSet),
    *routes("models", endpoints.ModelHealthViewSet),
]
