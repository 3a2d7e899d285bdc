from django.urls import path

from grainqc.common.api import routes
from grainqc.samples import views
from grainqc.samples.api import LabValueViewSet, SampleValuesView
from grainqc.samples.registers import REGISTERS

urlpatterns = [
    *(page for register in REGISTERS for page in register.pages),
    path("samples/<int:pk>/values/", views.edit_values, name="sample-values"),
]
api = [
    *(route for register in REGISTERS for route in register.api),
    *routes("lab-values", LabValueViewSet),
    path("samples/<int:pk>/values/", SampleValuesView.as_view(), name="sample-values"),
]
