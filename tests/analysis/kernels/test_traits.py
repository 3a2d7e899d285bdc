from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from analysis.extraction import File, Source
from analysis.features import Features
from analysis.kernels.extraction import extract
from analysis.kernels.traits import measure_traits
from analysis.pipeline import declared_traits, pipelines
from analysis.simulate.milled_rice import simulate_milled_rice
from analysis.traits import TraitInputs, TraitScan, count_unmeasured


def scan_of(path):
    found = extract(Source((File(path.name, path),)))
    return TraitScan(found.features, details=found.details())


@pytest.fixture(scope="module")
def rice(tmp_path_factory):
    """`rice(broken_percent=20)` gives a simulated scan's truth and its measurements."""

    @cache
    def make(kernels=50, **options):
        truth = simulate_milled_rice(kernels, touching=0, **options)  # the benchmark has touching ones
        truth.save(path := tmp_path_factory.mktemp("rice") / "rice.png")
        return truth, scan_of(path)

    return make


def traits(*scans, **known):
    return measure_traits(TraitInputs(scans, **known))


def values(*scans, **known):
    return {key: trait.value for key, trait in traits(*scans, **known).items()}


def scaled(scan, factor, mm_per_px):
    """The scan with every kernel `factor` times as long and wide."""
    powers = [{"mm": 1, "mm2": 2}.get(column.unit, 0) for column in scan.features.columns]
    grown = (scan.features.values * factor ** np.array(powers)).astype(np.float32)
    return replace(scan, features=Features(grown, scan.features.columns, mm_per_px))


def test_trait_keys_are_unique_and_only_declared_traits_are_measured(rice):
    assert len(declared_traits()) == sum(len(pipeline.traits) for pipeline in pipelines().values())
    declared = {trait.key for trait in pipelines()["kernels"].traits}
    assert declared - set(traits(rice()[1], measures_chalk=True)) == {"length_px", "width_px"}
    assert declared >= set(traits(rice()[1], measures_chalk=True))


@pytest.mark.parametrize("size_mm", [(6.8, 2.1), (5.0, 2.8)])
@pytest.mark.parametrize("percent", [5, 20, 40])
def test_a_mixture_gives_its_brokens_by_mass_and_the_size_of_its_whole_kernels(rice, percent, size_mm):
    truth, scan = rice(broken_percent=percent, size_mm=size_mm)
    found = values(replace(scan, mass_g=truth.mass_g))
    assert found["broken_percent"] == pytest.approx(truth.broken_percent, abs=1.5)
    assert found["length_mm"] == pytest.approx(truth.length_mm, rel=0.02)
    assert found["thousand_kernel_weight_g"] == pytest.approx(truth.thousand_kernel_weight_g, rel=0.025)
    sizes = sum(found[f"{size}_broken_percent"] for size in ("large", "medium", "small"))
    assert (sizes, found["head_percent"]) == pytest.approx((found["broken_percent"], 100 - sizes))


def test_a_few_whole_kernels_among_brokens_are_still_the_reference(rice):
    truth, scan = rice(broken_percent=80)
    assert values(scan)["broken_percent"] == pytest.approx(truth.broken_percent, abs=3)


@pytest.mark.parametrize("size_mm", [(6.8, 2.1), (5.0, 2.8)])
def test_brokens_alone_do_not_pass_as_whole(rice, size_mm):
    _, scan = rice(30, broken_percent=100, size_mm=size_mm)
    unknown = traits(replace(scan, mass_g=1))
    for key in ("broken_percent", "head_percent", "length_mm", "thousand_kernel_weight_g"):
        assert unknown[key].value is None
        assert "reference length" in unknown[key].missing_reason
    known = values(scan, reference_length_mm=size_mm[0])
    assert (known["broken_percent"] > 90, known["reference_length_mm"]) == (True, size_mm[0])


def test_the_samples_own_whole_kernels_outrank_the_cultivars_length(rice):
    truth, scan = rice()
    found = values(scan, reference_length_mm=7.5)
    assert (found["reference_length_mm"], found["broken_percent"]) == pytest.approx(
        (truth.length_mm, 0), 0.02
    )


def test_thousand_kernel_weight_allows_for_all_that_was_weighed(rice):
    scan, first_five = replace(rice()[1], mass_g=1.0), np.arange(50) < 5

    def weight(**changes):
        return values(replace(scan, **changes))["thousand_kernel_weight_g"]

    assert weight() == pytest.approx(20)
    assert weight(unmeasured=4) == pytest.approx(1000 / 54)
    left_out = [("border", 1), ("clump", 2), ("doubtful", 2), ("clutter", 9)]
    assert weight(unmeasured=count_unmeasured(left_out)) == pytest.approx(1000 / 55)
    assert weight(struck=first_five) == pytest.approx(1000 / 45)
    assert weight(foreign=first_five) == pytest.approx(20, rel=0.02)
    assert weight(unmeasured=10) is weight(mass_g=None) is None
    assert values(scan, moisture_percent=14)["thousand_kernel_weight_dry_g"] == pytest.approx(17.2)
    assert values(scan, rice(broken_percent=80)[1])["thousand_kernel_weight_g"] == pytest.approx(20)
    assert (
        "too high or too low" in traits(replace(scan, mass_g=10))["thousand_kernel_weight_g"].missing_reason
    )


def test_sieve_fractions_count_by_their_mass_and_not_by_how_much_was_scanned(rice):
    whole, brokens = replace(rice()[1], fraction=1), replace(rice(30, broken_percent=100)[1], fraction=2)
    found = values(whole, brokens, fraction_shares={1: 0.93, 2: 0.07})
    assert found["broken_percent"] == pytest.approx(7, abs=0.3)


def test_pictures_without_a_scale_are_each_judged_by_their_own_kernels(rice):
    scan = rice()[1]
    found = values(scaled(scan, 10, None), scaled(scan, 20, None))
    assert (found["broken_percent"], "length_px" in found, "length_mm" in found) == (0, True, False)
    assert values(scan, scaled(scan, 10, None))["length_mm"] is None


def test_a_scan_with_every_object_struck_out_has_only_a_count(rice):
    found = values(replace(rice()[1], struck=True, mass_g=1), measures_chalk=True)
    assert {key: value for key, value in found.items() if value is not None} == {"count": 0}


def test_chalk_is_found_at_the_threshold_and_only_estimated_without_one(rice):
    truth, scan = rice(chalky_percent=30)
    for threshold in (200, None):
        found = traits(replace(scan, chalk_threshold=threshold), measures_chalk=True)
        assert found["chalky_percent"].value == pytest.approx(truth.chalky_percent)
        assert found["chalkiness_percent"].value == pytest.approx(truth.chalkiness_percent, abs=0.5)
        assert bool(found["chalky_percent"].missing_reason) == (threshold is None)
    assert values(replace(scan, chalk_threshold=250), measures_chalk=True)["chalky_percent"] == 0


def test_chalk_is_withheld_on_a_light_background_and_for_old_extractions(rice):
    scan = rice()[1]
    for details, cause in (
        ({}, "Measure again"),
        (scan.details | {"background_greys": [240]}, "black background"),
    ):
        chalky = traits(replace(scan, details=details), measures_chalk=True)["chalky_percent"]
        assert (chalky.value, cause in chalky.missing_reason) == (None, True)


@pytest.mark.slow
def test_real_rice_that_was_sorted_as_whole_broken_or_mixed(public_data):
    paths = sorted((public_data / "scans" / "rice").glob("*.jpg"))
    broken = {path.stem: values(scan_of(path))["broken_percent"] for path in paths}
    assert max(broken[f"whole-{number}"] for number in (1, 4, 6)) <= 5
    assert 10 < broken["mixed-1"] < 50
    assert broken["broken-2"] is None or broken["broken-2"] > 80
