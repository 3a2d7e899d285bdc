import pytest

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.kernels.pipeline import PIPELINE
from analysis.learning.image_table import read_image_cases
from analysis.readers.tables import read_table


def test_a_picture_whose_tags_disagree_needs_a_dpi(public_data, tmp_path):
    (tmp_path / "t.csv").write_text(f"file,class\n{public_data / 'awkward/dpi-conflict.jpg'},good\n")
    table = read_table(File("t.csv", tmp_path / "t.csv"))
    with pytest.raises(BadInputError, match="both 300 dpi and 600 dpi"):
        read_image_cases(PIPELINE, table, None)
    assert read_image_cases(PIPELINE, table, 254).mm_per_px == pytest.approx(0.1)
