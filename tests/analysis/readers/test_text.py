import pytest

from analysis.errors import BadInputError
from analysis.readers.text import encoding_name


def sheet(name, encoding):
    return ("Sample,Cultivar,Protein\n" + "S1,Bojos,11.5\n" * 8 + f"S9,{name},11.2\n").encode(encoding)


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1254", "Osmancık"),
        ("cp949", "신동진"),
        ("cp874", "ข้าวหอมมะลิ"),
        ("cp1253", "Σιτάρι"),
        ("cp932", "山田錦"),
    ],
)
def test_one_word_in_another_script_is_read(read, encoding, name):
    assert read(sheet(name, encoding)).texts(1)[-1] == name


@pytest.mark.parametrize("text", ["20°C", "Temp (°C) ±", "5 µm", "m²", "1\xa0234", "“A” – B"])
def test_western_symbols_are_not_taken_for_another_script(read, text):
    assert read(sheet(text, "cp1252")).texts(1)[-1] == text


def test_a_name_that_reads_in_two_encodings_needs_one_to_be_named(read):
    content = sheet("Ячмень", "cp1251")
    table = read(content)
    assert table.texts(0)[-1] == "S9"
    with pytest.raises(BadInputError, match=r"“Ячмень” \(cp1251\) or “ίχμενό” \(cp1253\).*--encoding"):
        table.texts(1)
    assert read(content, "cp1251").texts(1)[-1] == "Ячмень"
    assert read(content, "cp1253").texts(1)[-1] == "ίχμενό"


def test_a_file_that_is_not_in_the_named_encoding_is_refused(read):
    with pytest.raises(BadInputError, match="it is not in utf-8"):
        read(sheet("Ячмень", "cp1251"), "utf-8")


def test_encodings_are_known_by_their_usual_names():
    assert list(map(encoding_name, ["Windows-1254", "windows-874", "UTF8"])) == ["cp1254", "cp874", "utf-8"]
    for name in ("Turkish", "base64", "\0"):
        with pytest.raises(BadInputError, match="is not an encoding"):
            encoding_name(name)
