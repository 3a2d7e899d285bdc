import pytest

from analysis.flour.pyramid import COLUMNS
from analysis.learning.report import column_title
from analysis.pipeline import pipelines


@pytest.mark.parametrize(
    ("key", "name", "title"),
    [
        ("kernels", "value_sd", "Brightness, SD"),
        ("kernels", "light_with_redness", "Correlation of lightness and redness"),
        ("kernels", "redness_p99", "Redness, percentile 99"),
        ("kernels", "turn_fine_end_max_lower", "Fine turns of the outline, maximum of the lower end"),
        ("flour", "lab_a_histogram_sd", "a* (redness), histogram SD"),
        ("spectra", "1200.5", "1200.5"),
    ],
)
def test_a_column_is_put_in_words(key, name, title):
    assert column_title(pipelines()[key].titles, name) == title


def test_no_two_columns_share_a_bar(tmp_path):
    kernels = pipelines()["kernels"]
    kernels.write_example(tmp_path)
    (source,) = kernels.assemble_captures(kernels.find_files(list(tmp_path.iterdir()), {}), tmp_path).sources
    for key, columns in {"kernels": kernels.extract(source).features.columns, "flour": COLUMNS}.items():
        assert len({column_title(pipelines()[key].titles, column.name) for column in columns}) == len(columns)
