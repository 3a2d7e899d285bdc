from grainqc.calibrations.models import TrainingRun
from grainqc.calibrations.selectors.datasets import collect_training_set
from grainqc.calibrations.selectors.holdout import holdout_cases
from grainqc.captures.models import Capture
from grainqc.common.records import save_record
from grainqc.samples.models import Attribute, Lot, Sample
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


def test_an_attribute_can_be_the_groups(analyser, manager):
    Attribute.objects.create(key="site", name="Site")
    samples = analyser.measure(analyser.receive(24))
    for number, sample in enumerate(samples):  # plot numbers repeat at each site
        site = ["North", "South", "East", "EAST"][number % 4]
        Sample.objects.filter(pk=sample.pk).update(attributes={"site": site}, group=number // 4)
    assert '<option value="attribute:site">Site' in manager.page("/training-runs/new/?pipeline=spectra")
    manager.send("/api/training-runs/", {"pipeline": "spectra", "grouping": "attribute:sight"}, expect=400)

    version = analyser.candidate(grouping="attribute:site")
    groups = collect_training_set(version.run).dataset.groups.tolist()
    assert [groups.index(group) for group in groups] == 6 * [0, 1, 2, 2]
    (new,) = analyser.measure(analyser.receive(1))
    assert [case.sample for case in holdout_cases(version)] == [new]
