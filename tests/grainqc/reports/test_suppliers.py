import pytest

from grainqc.samples.models import Supplier
from tests.grainqc.reports.conftest import CHINESE, MARCH


@pytest.fixture
def supplier(season):
    season.limit_moisture(price_per_tonne="200.10")
    for day, tonnes, moisture in ((3, 25.255, 16), (4, 10, 17), (5, 20, 13)):
        season.deliver(f"2025-03-0{day}", CHINESE, tonnes, moisture)
    season.arrive("2025-03-06T09:00Z", CHINESE, 5)
    season.deliver("2025-03-03", "Another farm")
    return Supplier.objects.get(name=CHINESE)


def test_a_suppliers_page_has_its_totals_trends_and_lots(supplier, viewer):
    page = viewer.page(f"/suppliers/{supplier.pk}/?{MARCH}")
    for words in (
        "60.26 t",
        "Lots outside: 2 of 3",
        "Statement (PDF)",
        *(lot.code for lot in supplier.lots.all()),
    ):
        assert words in page
    assert ">Another farm</a>" not in page
    assert "Show the year up to the last arrival, on 2025-03-06." in viewer.page(f"/suppliers/{supplier.pk}/")
    assert viewer.get(f"/suppliers/{supplier.pk}/?first=soon").status_code == 400


def test_a_statement_lists_each_lot_and_adds_them_up(season, supplier):
    (printed,) = season.pages(f"/api/reports/statement/?{MARCH}&supplier={supplier.pk}")
    for words in (
        "25.255 1.25 24.939 200.10 4,990.29",
        "Rejected Moisture 10.000 – 0.000",
        "Total 60.255 44.939 8,992.29",
        "1 lot is not in the total amount.",
    ):
        assert words in printed
    assert "Another farm" not in printed


@pytest.mark.parametrize("query", ["", "supplier=null", "supplier=999"])
def test_a_statement_needs_a_supplier(viewer, query):
    assert viewer.get(f"/api/reports/statement/?{query}").status_code == 400


def test_a_manager_mails_the_statement(supplier, manager, technician, mailbox, work):
    url = f"/api/reports/statement/send/?{MARCH}&supplier={supplier.pk}"
    assert "no e-mail address" in str(manager.send(url, expect=409))
    Supplier.objects.update(email="farm@lab.test")
    technician.send(url, expect=403)
    assert "E-mail the statement" in manager.page(f"/suppliers/{supplier.pk}/?{MARCH}")
    assert manager.post(url).status_code == 202
    work()
    (message,) = mailbox.messages
    (attachment,) = message.iter_attachments()
    assert (message["To"], attachment.get_filename()) == (
        "farm@lab.test",
        "statement-2025-03-01-2025-03-31.pdf",
    )


def test_without_a_mail_server_the_manager_is_told_to_download_it(supplier, manager):
    Supplier.objects.update(email="farm@lab.test")
    assert "Download" in str(manager.send(f"/api/reports/statement/send/?supplier={supplier.pk}", expect=409))
