"""What lists show, and how they set it out."""

import csv
import re

from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.support.deliveries import Deliveries


def test_the_lots_list_gives_the_certificate_that_stands(technician, manager):
    lab = Deliveries(technician, manager)
    sample = lab.test(lab.receive(code="signed"))
    lab.sign(sample)
    lab.reopen(sample)
    lab.enter(sample, moisture=20)
    replacement = lab.sign(sample)
    lab.receive(code="waiting")

    with CaptureQueriesContext(connection) as queries:
        page = technician.page("/lots/")
    assert '<span class="zone-reject">Rejected</span>' in page
    assert re.findall(r'href="/certificates/(\d+)/"', page) == [str(replacement["id"])]
    # Only the query for this page's rows reads certificates, and not those that count and sort all lots.
    assert sum("certificates_certificate" in query["sql"] for query in queries) == 1

    exported = technician.get("/lots/?export=csv&sort=code").getvalue().decode("utf-8-sig")
    rows = [(row["Signed as"], row["Certificate"]) for row in csv.DictReader(exported.splitlines())]
    assert rows == [("Rejected", "C-000002"), ("", "")]
    assert "Refused" not in technician.page("/reports/") + technician.page("/reports/lots/")


def test_numbers_line_up_on_the_point_without_padding_zeros(technician):
    for code, tonnes in (("L-1", 26), ("L-2", 7.25), ("<b>", None)):
        technician.send("/api/lots/", {"code": code, "tonnes": tonnes})

    page = technician.page("/lots/?sort=code")
    padded = re.findall(r'<td class="figure">(\S+)<span class="decimals" style="width: 2.5ch">(.*?)<', page)
    assert sorted(padded) == [("26", ""), ("7", ".25"), ("–", "")]
    assert '<td class="nowrap"><a href="/lots/' in page
    assert "<b>" not in page
