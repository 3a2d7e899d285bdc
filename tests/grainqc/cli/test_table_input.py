from analysis.spreadsheets import xlsx_bytes
from grainqc.cli.table_input import open_table


def test_fit_and_apply_name_the_sheets_that_they_do_not_read(tmp_path, capsys):
    sheets = {name: (["sample", "protein"], [[name, 11]]) for name in ("March", "April")}
    (book := tmp_path / "t.xlsx").write_bytes(xlsx_bytes(sheets))
    assert open_table(book).texts(0) == ["March"]
    assert "only sheet “March” is read, not “April”" in capsys.readouterr().err
