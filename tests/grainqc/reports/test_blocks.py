from django.db import connection
from django.test.utils import CaptureQueriesContext

from grainqc.certificates.models import Certificate
from grainqc.reports.models import CertificateBlock
from grainqc.reports.services.blocks import store_certificate_blocks
from grainqc.reports.tasks import keep_up
from tests.support.full_lab import FullLab


def test_figures_are_the_same_with_all_some_or_no_blocks(viewer):
    lab = FullLab()
    lab.grow_to(600, lab.add_findings)

    def figures():
        return viewer.read("/api/reports/figures/", first="2000-01-01")

    with CaptureQueriesContext(connection) as queries:
        from_blocks = figures()
    assert not [query for query in queries if "certificates_result" in query["sql"]]
    assert {q["lots"] for q in from_blocks["quality"]} == {594}
    CertificateBlock.objects.filter(number=5).delete()
    assert figures() == from_blocks
    CertificateBlock.objects.all().delete()
    assert figures() == from_blocks
    store_certificate_blocks(limit=2)
    assert sorted(CertificateBlock.objects.values_list("number", flat=True)) == [5, 6]


def test_a_report_follows_each_change_at_once(season):
    def seen():
        figures = season.figures()
        return figures["outcomes"]["all"]["payable_tonnes"], [q["mean"] for q in figures["quality"]]

    season.limit_moisture()
    first = season.deliver("2025-03-03", tonnes=None, moisture=16)
    keep_up()
    season.manager.send(f"/api/lots/{first.lot_id}/", {"tonnes": 20}, "patch")
    assert seen() == (19.75, [16])
    second = season.deliver("2025-03-04", tonnes=20, moisture=12)
    assert seen() == (39.75, [14])
    keep_up()
    assert CertificateBlock.objects.latest("number").last_id == Certificate.objects.latest("pk").pk
    season.reopen(first)
    season.enter(first, moisture=13)
    season.sign(first)
    assert seen() == (40, [12.5])
    season.manager.send(
        f"/api/certificates/{second.certificates.get().pk}/withdraw/", {"reason": "Wrong lot"}
    )
    assert seen() == (20, [13])
