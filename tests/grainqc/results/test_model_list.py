"""The Models page: the health of the models in use, and the candidate that waits."""

from grainqc.results.selectors.monitoring import models_in_use
from grainqc.results.services.poller import monitor_models


def test_the_page_shows_the_health_of_each_model_in_use(analyser, viewer):
    assert "Models in use" not in viewer.page("/models/")
    version = analyser.calibrated()
    assert "Not checked yet" in viewer.page("/models/")
    analyser.measure(analyser.receive(5))
    monitor_models()
    ((shown, health, checked, alarms),) = models_in_use()
    assert (shown, checked, alarms) == (version, version.checks.filter(vouched=True).count(), 0)
    assert checked > 0
    assert health.targets[0].summary in viewer.page("/models/")


def test_the_candidate_that_waits_is_the_recommended_one(analyser, viewer):
    analyser.measure(analyser.receive(24))
    for recipes in (["plsr", "svr"], ["svr", "plsr"]):
        run = analyser.train(recipes=recipes)
        compared = viewer.read(f"/api/training-runs/{run['id']}/comparison/")
        (best,) = {row["model"] for row in compared if row["recommended"]}
        assert [version.pk for version in viewer.get("/models/").context["waiting"]] == [best]
