from grainqc.common.api import routes
from grainqc.results.api import PredictionViewSet, SampleResultsViewSet
from grainqc.results.monitoring import urls as monitoring

urlpatterns = monitoring.pages  # a sample's results are shown by the workbench
api = [*monitoring.api, *routes("predictions", PredictionViewSet), *routes("samples", SampleResultsViewSet)]
