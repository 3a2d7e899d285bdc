"""What must not change as the lab grows."""

import csv
import re
from datetime import date, timedelta

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.full_lab import DAYS, FullLab, busy_pages


def test_no_page_asks_more_queries_of_a_larger_lab(manager):
    def queries(url):
        with CaptureQueriesContext(connection) as made:
            assert manager.get(url).status_code == 200, url
        return len(made)

    lab, counts = FullLab(), []
    for size in (12, 40):
        lab.grow_to(size, lab.add_lab_values, lab.add_captures, lab.add_results)
        # By default reports cover 90 days, in which so small a lab may have no lot, or no signed one.
        urls = [url for url in busy_pages(lab) if not re.search("sort=|/reports/|^/suppliers/", url)]
        urls += [f"/reports/{page}?first={date.today() - timedelta(DAYS + 1)}" for page in ("", "lots/")]
        counts.append({url: queries(url) for url in urls})
    assert {url: count for url, count in counts[1].items() if count > counts[0][url]} == {}


def test_a_search_finds_the_same_whether_its_words_are_rare_or_common(viewer, monkeypatch):
    FullLab().grow_to(30)
    for few in (2, 1000):
        monkeypatch.setattr("grainqc.common.search.MAX_RARE_MATCHES", few)
        found = viewer.get("/api/samples/?search=l-101+s-&ordering=code").json()["results"]
        assert [sample["code"] for sample in found] == [f"S-{number}" for number in range(1010, 1020)]


def test_records_that_tie_are_each_on_one_page(viewer):
    FullLab().grow_to(30)
    pages = [viewer.get(f"/api/lots/?ordering=crop_year&page_size=7&page={n}").json() for n in range(1, 6)]
    assert [lot["id"] for page in pages for lot in page["results"]] == list(range(1000, 1030))


def test_an_export_holds_what_the_list_shows(viewer):
    lab = FullLab()
    lab.grow_to(3, lab.add_captures)
    exported = viewer.get("/captures/?q=scan-&sort=sample&export=csv").getvalue().decode("utf-8-sig")
    _, *rows = csv.reader(exported.splitlines())
    same = ["Kernel scan", "", "Portion of the sample", "Done", str(lab.scan.object_count)]
    assert [row[:-1] for row in rows] == [[f"scan-{n}.png", f"S-{n}", *same] for n in (1000, 1001, 1002)]
