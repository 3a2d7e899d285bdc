from grainqc.results.services.poller import monitor_models
from tests.support.analyser import Analyser


def test_checks_and_alarms_are_the_periods_and_the_state_is_todays(manager, tmp_path):
    analyser = Analyser(manager, tmp_path)
    analyser.calibrated()
    analyser.measure(analyser.receive(2))
    analyser.measure(analyser.receive(1), off_by=8)
    monitor_models()

    def health(**selection):
        models = manager.read("/api/reports/figures/", **selection)["models"]
        return [(model["checked_samples"], model["alarms"], model["state"]) for model in models]

    assert health() == [(3, 1, "Needs a look")]
    assert health(first="2020-01-01", last="2020-12-31") == [(0, 0, "Needs a look")]
    assert health(crop=1) == []
    assert "over 3 samples" in manager.page("/reports/")
