import numpy as np

from analysis.learning.dataset import Dataset, mean_by_name


def test_a_saved_dataset_comes_back_whole_with_the_same_digest(kernels, tmp_path):
    dataset = kernels([0, 1, np.nan], ["007", "Żywiec", "大麦"])
    dataset.save(tmp_path / "dataset")
    loaded = Dataset.load(tmp_path / "dataset")
    assert loaded.groups.tolist() == ["007", "Żywiec", "大麦"]
    assert loaded.features.columns == dataset.features.columns
    np.testing.assert_array_equal(loaded.values, [[0], [1], [np.nan]])
    assert loaded.digest() == dataset.digest()


def test_the_digest_changes_with_a_label_a_group_or_a_measurement(kernels):
    versions = [
        kernels([0, 1], ["a", "b"]),
        kernels([np.nan, 1], ["a", "b"]),
        kernels([0, 1], ["a", "a"]),
        kernels([0, 1], ["a", "b"], seed=1),
    ]
    assert len({dataset.digest() for dataset in versions}) == 4


def test_rows_of_one_name_get_their_mean():
    assert mean_by_name(np.array([[1.0], [5.0], [2.0]]), ["a", "b", "a"]).ravel().tolist() == [1.5, 5, 1.5]
