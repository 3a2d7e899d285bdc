"""Render the manual's Markdown files as HTML, and search them."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from django.conf import settings
from django.urls import reverse
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.token import Token

DOCS = settings.ASSETS / "docs"
PICTURE_SUFFIXES = (".png", ".jpg", ".webp")
CONTENTS_ANCHOR = "manual"  # the section of the README that lists the chapters

_markdown = MarkdownIt("commonmark", {"html": False}).enable("table")


@dataclass(frozen=True)
class Section:
    """A heading, and what follows it up to the next heading."""

    title: str
    level: int
    anchor: str
    url: str
    html: SafeString  # without the heading
    text: str


@cache
def chapters() -> dict[str, list[Section]]:
    """Return each chapter's sections, by the name in its address. The first section has its title."""
    files = [*sorted(DOCS.glob("*.md")), settings.ASSETS / "CHANGELOG.md"]
    return {path.stem.lower(): _read_sections(path) for path in files}


@cache
def contents() -> Section:
    """Return the README's table of the chapters."""
    return next(s for s in _read_sections(settings.ASSETS / "README.md") if s.anchor == CONTENTS_ANCHOR)


@cache
def pictures() -> dict[str, Path]:
    """Return the manual's pictures, by file name."""
    return {path.name: path for path in DOCS.rglob("*") if path.suffix in PICTURE_SUFFIXES}


def manual_url(link: str) -> str:
    """Return the address in the product of a link as the docs write it, such as `kernels.md#the-gallery`."""
    parts = urlsplit(link)
    path = PurePosixPath(parts.path)
    if parts.scheme or not parts.path:
        return link
    if path.suffix in PICTURE_SUFFIXES:
        return reverse("manual-picture", args=[path.name])
    if path.stem == "README":
        return reverse("manual")
    return reverse("manual-chapter", args=[path.stem.lower()], fragment=parts.fragment or None)


def search_manual(query: str) -> list[tuple[str, Section]]:
    """Return the sections that have every word, each with its chapter's title. Matches in headings lead."""
    words = query.casefold().split()
    hits = [
        (sections[0].title, section)
        for sections in chapters().values()
        for section in sections
        if words and all(word in f"{section.title} {section.text}".casefold() for word in words)
    ]

    def relevance(section: Section) -> tuple[int, ...]:
        return tuple(sum(map(text.casefold().count, words)) for text in (section.title, section.text))

    return sorted(hits, key=lambda hit: relevance(hit[1]), reverse=True)


def _read_sections(path: Path) -> list[Section]:
    tokens = _markdown.parse(path.read_text(encoding="utf-8"))
    for token in tokens:
        _adapt(token)
    starts = [place for place, token in enumerate(tokens) if token.type == "heading_open"]
    sections = []
    seen: Counter[str] = Counter()
    for start, end in zip(starts, [*starts[1:], len(tokens)], strict=True):
        title, body = _plain_text(tokens[start : start + 3]), tokens[start + 3 : end]
        slug = re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-")  # as GitHub makes it
        anchor = f"{slug}-{seen[slug]}" if seen[slug] else slug
        seen[slug] += 1
        html = mark_safe(_markdown.renderer.render(body, _markdown.options, {}))
        url = manual_url(f"{path.name}#{anchor}")
        sections.append(Section(title, int(tokens[start].tag[1]), anchor, url, html, _plain_text(body)))
    return sections


def _adapt(token: Token) -> None:
    """Point links and pictures at the product's addresses, and let the keyboard scroll wide blocks."""
    if token.type in ("table_open", "fence"):
        token.attrSet("tabindex", "0")
    for child in token.children or ():
        for name in {"href", "src"} & child.attrs.keys():
            child.attrSet(name, manual_url(str(child.attrs[name])))


def _plain_text(tokens: list[Token]) -> str:
    blocks = (
        "".join(" " if child.type == "softbreak" else child.content for child in token.children)
        if token.children
        else token.content
        for token in tokens
    )
    return " ".join(filter(None, blocks))
