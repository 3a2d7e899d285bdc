import zipfile

import pytest

from analysis.errors import BadInputError
from analysis.extraction import File
from analysis.readers import archives


def zipped(tmp_path, members):
    with zipfile.ZipFile(tmp_path / "upload", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return File("scan.zip", tmp_path / "upload")


def test_members_keep_their_folders_in_their_names(tmp_path):
    files = archives.unpack_zip(zipped(tmp_path, {"a/": "", "a/x.hdr": "one", "b/x.hdr": "two"}), tmp_path)
    assert {file.name: file.path.read_text() for file in files} == {
        "scan.zip/a/x.hdr": "one",
        "scan.zip/b/x.hdr": "two",
    }


@pytest.mark.parametrize("name", ["../x.hdr", "a/../../x.hdr", "/x.hdr", "..\\x.hdr", "C:\\x.hdr"])
def test_refuses_a_member_that_points_outside(tmp_path, name):
    with pytest.raises(BadInputError, match="outside"):
        archives.unpack_zip(zipped(tmp_path, {"fine.hdr": "", name: ""}), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["upload"]


def test_refuses_a_zip_past_the_limit_before_writing_anything(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "ALWAYS_ALLOWED_BYTES", 10**5)
    with pytest.raises(BadInputError, match=r"expands to 2 MB\. The limit"):
        archives.unpack_zip(zipped(tmp_path, {"x.raw": bytes(2 * 10**6)}), tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["upload"]


def test_refuses_a_zip_that_is_cut_short(tmp_path):
    archive = zipped(tmp_path, {"x.raw": bytes(1000)})
    archive.path.write_bytes(archive.path.read_bytes()[:-30])
    with pytest.raises(BadInputError, match="not fully copied"):
        archives.unpack_zip(archive, tmp_path)
