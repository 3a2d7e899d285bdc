import pypdfium2
import pytest

from grainqc.common.pdf import pdf_text, render_document


@pytest.mark.parametrize("name", ["黑龙江农场", "臺灣稻米", "山田錦こしひかりコメ", "신동진농협"])
def test_chinese_japanese_and_korean_names_are_printed_in_an_embedded_font(name):
    content = render_document("", [pdf_text(name, size=10)])
    text = pypdfium2.PdfDocument(content)[0].get_textpage()
    start = text.get_text_range().index(name)
    lefts = [text.get_charbox(start + at)[0] for at in range(len(name))]
    assert lefts[-1] - lefts[0] > 8 * (len(name) - 1)  # side by side
    assert b"+WenQuanYiMicroHei" in content
