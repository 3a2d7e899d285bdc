"""A4 documents with numbered pages. Their fonts are embedded, and all text is printed as it was typed."""

import io
import threading
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

import pymupdf_fonts
from django.utils.translation import gettext as _
from pypdf import PdfReader, PdfWriter
from reportlab.lib.colors import HexColor
from reportlab.lib.enums import TA_LEFT, TA_RIGHT
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import BaseDocTemplate, Flowable, Frame, KeepInFrame, PageTemplate, Paragraph, Table

REGULAR, BOLD, CJK = "Sans", "Sans-Bold", "CJK"
INK, MUTED, RULE, GOLD = (HexColor(code) for code in ("#1f2a30", "#5a666c", "#d5dad8", "#e9c46a"))
VOID_RED = HexColor("#b3261e")
MARGIN = 18 * mm
WIDTH = A4[0] - 2 * MARGIN

_render_lock = threading.Lock()  # documents share each font's reader, which keeps a position in its file


@cache
def _register_fonts() -> dict[str, Collection[int]]:
    """Register the fonts once, and return the code points that each one covers."""
    fonts = [
        TTFont(REGULAR, io.BytesIO(pymupdf_fonts.myfont("notos"))),
        TTFont(BOLD, io.BytesIO(pymupdf_fonts.myfont("notosbo"))),
        TTFont(CJK, str(Path(__file__).with_name("fonts") / "wqy-microhei.ttc")),
    ]
    for font in fonts:
        registerFont(font)
    return {font.fontName: font.face.charToGlyph.keys() for font in fonts}


def pdf_text(
    words: object, size: float = 9, bold: bool = False, muted: bool = False, right: bool = False
) -> Any:
    """Return a paragraph. A character that no font has is printed as its code point, so it is not lost."""
    font, letters = BOLD if bold else REGULAR, _register_fonts()
    plain = unicodedata.normalize("NFC", "\n".join(str(words).splitlines()))

    def font_of(letter: str) -> str:
        return font if letter.isspace() else next((f for f in (font, CJK) if ord(letter) in letters[f]), "")

    runs = []
    for name, run in groupby(plain, font_of):
        printed = escape("".join(letter if name else f"[U+{ord(letter):04X}]" for letter in run))
        runs.append(f'<font name="{CJK}">{printed}</font>' if name == CJK else printed)
    style = ParagraphStyle(
        "text",
        fontName=font,
        fontSize=size,
        leading=1.35 * size,
        textColor=MUTED if muted else INK,
        alignment=TA_RIGHT if right else TA_LEFT,
    )
    return Paragraph("".join(runs).replace("\n", "<br/>"), style)


def pdf_heading(words: object) -> Flowable:
    paragraph = pdf_text(words, 11, bold=True)
    paragraph.style.spaceBefore, paragraph.style.spaceAfter, paragraph.style.keepWithNext = 11, 3, True
    return paragraph


def pdf_table(
    header: Sequence[object],
    rows: Iterable[Sequence[object]],
    widths: Sequence[float],
    right: Collection[int] = (),
) -> Flowable:
    """Return a full-width table. The header, if any, is repeated on each page.

    `widths` are the columns' relative widths, and `right` holds the indexes of the right-aligned columns.
    """
    cells = [[pdf_text(name, 8, True, True, at in right) for at, name in enumerate(header)]] if header else []
    cells += [
        [
            c if isinstance(c, Flowable | list) else pdf_text(c, 8.5, right=at in right)
            for at, c in enumerate(row)
        ]
        for row in rows
    ]
    style = [
        ("FONTNAME", (0, 0), (-1, -1), REGULAR),
        ("VALIGN", (0, 0), (-1, -1), "TOP"),
        ("LINEBELOW", (0, 0), (-1, -1), 0.4, RULE),
        ("LEFTPADDING", (0, 0), (0, -1), 0),
        ("TOPPADDING", (0, 0), (-1, -1), 2),
    ]
    shares = [WIDTH * width / sum(widths) for width in widths]
    return Table(cells, shares, style=style, repeatRows=1 if header else 0, splitInRow=1)


def render_document(
    title: str, story: Sequence[Flowable], footer: str = "", simulated: bool = False
) -> bytes:
    """Return an A4 PDF. Each page has the footer, “Page x of y”, and a warning if `simulated`."""

    def place(canvas: Canvas, paragraph: Paragraph, top: float, width: float = WIDTH) -> None:
        paragraph.drawOn(canvas, MARGIN, top - paragraph.wrap(width, MARGIN)[1])

    def decorate(canvas: Canvas, pages: Any) -> None:
        place(canvas, pdf_text(footer or title, 7.5, muted=True), 14 * mm, 0.8 * WIDTH)
        # A form can be drawn before it is defined, which spares a second pass to count the pages.
        canvas.doForm(f"page-{pages.page}")
        if simulated:
            canvas.setFillColor(GOLD)
            canvas.rect(0, A4[1] - 13 * mm, A4[0], 7 * mm, stroke=0, fill=1)
            warning = _("SIMULATED DATA. This document is an example, and describes no real grain.")
            place(canvas, pdf_text(warning, bold=True), A4[1] - 7.5 * mm)

    class Numbered(Canvas):
        def save(self) -> None:
            count = self.getPageNumber() - 1
            for page in range(1, count + 1):
                self.beginForm(f"page-{page}")
                words = _("Page %(page)d of %(count)d") % {"page": page, "count": count}
                place(self, pdf_text(words, 7.5, muted=True, right=True), 14 * mm)
                self.endForm()
            super().save()

    content = io.BytesIO()
    frame = Frame(MARGIN, MARGIN, WIDTH, A4[1] - 2 * MARGIN, 0, 0, 0, 0)
    pages = [PageTemplate(frames=[frame], onPage=decorate)]
    with _render_lock:
        _register_fonts()
        BaseDocTemplate(
            content,
            pagesize=A4,
            pageTemplates=pages,
            title=title,
            author="GrainQC",
            initialFontName=REGULAR,
            invariant=True,  # no time or random id, so that a damaged PDF can be made again
        ).build(list(story), canvasmaker=Numbered)
    return content.getvalue()


def stamp_document(path: Path, word: str, note: str) -> bytes:
    """Return a copy of an A4 PDF with `word` across each page, and `note` in its bottom margin."""
    stamp, content = io.BytesIO(), io.BytesIO()
    with _render_lock:
        _register_fonts()
        canvas = Canvas(stamp, pagesize=A4, initialFontName=REGULAR)
        fitted = KeepInFrame(0, 0, [pdf_text(note, 8, bold=True)])
        Frame(MARGIN, 3 * mm, WIDTH, 7 * mm, 0, 0, 0, 0).addFromList([fitted], canvas)
        canvas.translate(A4[0] / 2, A4[1] / 2)
        canvas.rotate(45)
        canvas.setFillColor(VOID_RED, alpha=0.35)
        canvas.setFont(BOLD, size := WIDTH / canvas.stringWidth(word, BOLD, 1))
        canvas.drawCentredString(0, -size / 3, word)
        canvas.save()
    document, overlay = PdfWriter(clone_from=path), PdfReader(stamp).pages[0]
    for page in document.pages:
        page.merge_page(overlay)
    document.write(content)
    return content.getvalue()


def render_label(title: str, size: tuple[float, float], picture: Any, words: Sequence[Flowable]) -> bytes:
    """Return a one-page PDF of `size` points: a picture, and beside it text that shrinks to fit."""
    content, edge = io.BytesIO(), 2 * mm
    left = edge + picture.drawWidth
    width, height = size[0] - left - edge, size[1] - 2 * edge
    with _render_lock:
        canvas = Canvas(content, pagesize=size, initialFontName=REGULAR)
        canvas.setTitle(title)
        picture.drawOn(canvas, edge, edge)
        Frame(left, edge, width, height, 0, 0, 0, edge).addFromList([KeepInFrame(0, 0, list(words))], canvas)
        canvas.save()
    return content.getvalue()
