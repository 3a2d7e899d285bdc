"""The manual inside the product, and each page's link to it."""

import re
from html import unescape
from urllib.parse import urldefrag, urljoin

from analysis.pipeline import pipelines
from grainqc.urls import stages
from grainqc.workbench.manual.chapters import DOCS, chapters, contents, manual_url
from grainqc.workbench.manual.links import APP_LINKS, PAGE_LINKS, help_link
from tests.support.routes import all_routes

PAGES = [route for route in all_routes() if not route.name.startswith("api:")]


def help_of(page):
    return re.search(r'<a id="help"\s+href="([^"]+)"', page)[1]


def broken(person, addresses):
    """Return the addresses that have no page, or whose page lacks their anchor."""
    answers = {path: person.get(path) for path in {urldefrag(address).url for address in addresses}}

    def works(path, anchor):
        answer = answers[path]
        return answer.status_code == 200 and (not anchor or f'id="{anchor}"' in answer.content.decode())

    return sorted(address for address in addresses if not works(*urldefrag(address)))


def test_every_page_has_a_section_that_exists(viewer):
    assert set(APP_LINKS) == {stage.__name__.split(".")[1] for stage in stages}
    links = {*PAGE_LINKS.values(), *APP_LINKS.values(), *(help_link(page.name) for page in PAGES)}
    assert broken(viewer, set(map(manual_url, links))) == []


def test_every_entry_of_the_map_names_a_page():
    names = {page.name for page in PAGES}
    known = names | {name.partition("-")[0] for name in names}
    known |= {f"{name}:{pipeline}" for name in names for pipeline in pipelines()}
    assert PAGE_LINKS.keys() - known == set()


def test_every_page_with_a_menu_shows_its_link(administrator):
    answers = {page.name: administrator.get(page.url(1)) for page in PAGES if page.name != "schema"}
    shown = {
        name: help_of(answer.content.decode())
        for name, answer in answers.items()
        if answer.status_code == 200 and b'class="sidebar"' in answer.content
    }
    assert len(shown) > 50
    assert shown == {name: manual_url(help_link(name)) for name in shown}


def test_a_page_takes_its_own_section_then_its_record_s_then_its_app_s():
    assert help_link("sample-detail", "flour") == PAGE_LINKS["sample-detail:flour"]
    assert help_link("sample-detail", "kernels") == help_link("sample-history") == PAGE_LINKS["sample"]
    assert help_link("alarm-list") == APP_LINKS["results"]


def test_every_link_and_picture_in_the_manual_exists(viewer):
    addresses = {
        urljoin(section.url, unescape(link))
        for sections in ([contents()], *chapters().values())
        for section in sections
        for link in re.findall(r'(?:href|src)="([/#][^"]*)"', section.html)
    }
    assert len(addresses) > 50
    assert broken(viewer, addresses) == []


def test_every_picture_is_served_and_no_other_file(viewer):
    for picture in DOCS.rglob("*.png"):
        answer = viewer.get(manual_url(picture.name))
        assert (answer["Content-Type"], answer.getvalue()) == ("image/png", picture.read_bytes())
    for address in ("/manual/pictures/api.md", "/manual/pictures/..", "/manual/readme/"):
        assert viewer.get(address).status_code == 404


def test_angle_brackets_in_the_manual_stay_text(viewer):
    assert "<code>p_&lt;class&gt;</code>" in viewer.get("/manual/command-line/").content.decode()


def test_a_search_puts_a_matching_heading_first(viewer):
    page = viewer.get("/manual/", {"q": "CHALK"}).content.decode()
    first = re.search(r'Search results.*?href="([^"]+)"', page, re.DOTALL)[1]
    assert "chalk" in urldefrag(first).fragment
    assert "No section has all" in viewer.page("/manual/?q=chalk+zzzz")
