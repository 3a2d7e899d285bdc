import numpy as np

from analysis.flour.pipeline import PIPELINE
from analysis.simulate.flour import simulate_flour


def test_a_seed_repeats_a_scan_and_another_pours_a_new_one():
    first, again, other = (simulate_flour("naked", seed=seed).pixels for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_malting_flour_is_darker_and_has_more_husk():
    malting, naked = (simulate_flour(kind, background=None) for kind in ("malting", "naked"))
    assert malting.pixels.mean() < naked.pixels.mean()
    assert len(malting.specks) > 2 * len(naked.specks)


def test_the_example_can_be_extracted_with_its_resolution(tmp_path):
    PIPELINE.write_example(tmp_path)
    (source,) = PIPELINE.assemble_captures(
        PIPELINE.find_files(list(tmp_path.iterdir()), {}), tmp_path
    ).sources
    assert PIPELINE.extract(source).features.mm_per_px == 25.4 / 300
