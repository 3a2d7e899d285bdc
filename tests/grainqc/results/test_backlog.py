"""Predicting the samples that came before their model."""

from django.utils import timezone

from grainqc.results.models import Prediction
from grainqc.results.services.predictions import _store
from grainqc.samples.models import Sample
from tests.support.mills import RiceMill


def test_they_are_predicted_in_batches_bar_one_signed_meanwhile(
    manager, tmp_path, work, monkeypatch, django_assert_max_num_queries
):
    mill = RiceMill(manager, tmp_path)
    *samples, signed = mill.season()
    (model,) = mill.train(recipes=["plsr"])["models"]
    manager.send(f"/api/models/{model}/activate/")
    store = _store

    def sign_and_store(answered):
        if any(made.sample_id == signed.pk for _, made in answered):
            Sample.objects.filter(pk=signed.pk).update(locked_at=timezone.now())
        store(answered)

    monkeypatch.setattr("grainqc.results.services.predictions._store", sign_and_store)
    monkeypatch.setattr("grainqc.results.services.predictions.SAMPLES_AT_ONCE", 20)
    monkeypatch.setattr("grainqc.jobs.services.worker.JobRun.progress", lambda *_: None)
    with django_assert_max_num_queries(60):
        work()
    linked = Prediction.objects.values_list("sample", "extractions__capture__sample")
    assert sorted(linked) == [(sample.pk, sample.pk) for sample in samples]
