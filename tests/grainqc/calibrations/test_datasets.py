from grainqc.calibrations.models import TrainingRun
from grainqc.calibrations.selectors.datasets import collect_training_set
from grainqc.captures.models import Capture
from grainqc.common.records import save_record
from grainqc.samples.models import Lot
from tests.support.analyser import Analyser


def test_samples_that_share_a_lot_a_plot_or_their_grain_are_one_group(manager, tmp_path):
    analyser = Analyser(manager, tmp_path)
    samples = analyser.measure(analyser.receive(7))
    a, b, c, d = (save_record(Lot(code=code, crop=analyser.crop)).pk for code in "abcd")
    ties = [
        *({"lot": a, "group": "North"}, {"lot": b, "group": "north"}, {"lot": b}),
        *({}, {"retest_of": samples[3].pk, "lot": c}, {"lot": c}),
        {"lot": d},
    ]
    for sample, tie in zip(samples, ties, strict=True):
        manager.send(f"/api/samples/{sample.pk}/", tie, "patch")

    purpose = {"crop": analyser.crop, "instrument": Capture.objects.first().instrument, "targets": "protein"}
    groups = collect_training_set(
        TrainingRun(pipeline="spectra", grouping="lot", **purpose)
    ).dataset.groups.tolist()
    assert [groups.index(group) for group in groups] == [0, 0, 0, 3, 3, 3, 6]
