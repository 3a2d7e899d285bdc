"""The sample's and the run's pages say what their figures rest on."""

from grainqc.calibrations.models import ModelVersion


def test_a_model_is_credited_only_with_figures_that_rest_on_it(manager, scans, new_sample, work):
    for number in range(4):
        scans.label(scans.add(new_sample(f"T-{number}"), {"good": 16, "halves": 4}))
    run = manager.send("/api/training-runs/", {"pipeline": "kernels", "recipes": ["pca-mlp"]})
    work()
    model = ModelVersion.objects.get()
    assert "so its figures are rough" in manager.page(f"/training-runs/{run['id']}/")

    manager.send(f"/api/models/{model.pk}/activate/")
    capture = scans.add(sample := new_sample("new"), {"good": 14, "halves": 6})
    assert "corrected for its errors" in manager.page(sample.get_absolute_url())
    scans.label(capture)
    assert "Called by" not in manager.page(sample.get_absolute_url())
