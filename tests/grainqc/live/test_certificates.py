"""From the weighbridge to a certificate, its replacement and the monthly report."""

import re

import pypdfium2
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

SUPPLIER = "Młyn <b>北大荒</b>"


def test_in_the_browser(lab, log_in):
    manager, bench = log_in(lab, "manager"), log_in(lab, "technician")

    def type_values(**values):
        for label, value in values.items():
            bench.get_by_label(label).fill(value)
            bench.keyboard.press("Enter")

    def sign(verdict):
        manager.goto("/worklist/")
        manager.locator("#signature").get_by_role("link", name="D-1").click()
        manager.get_by_role("button", name=f"Sign: {verdict}").click()
        return first_page()

    def first_page():
        url = manager.get_by_role("link", name=re.compile("^\\s*(One-page )?PDF")).get_attribute("href")
        with pypdfium2.PdfDocument(manager.request.get(url).body()) as document:
            return document[0].get_textpage().get_text_range()

    manager.goto("/specifications/")
    manager.get_by_role("link", name="Malting barley").click()
    manager.get_by_role("link", name="Set the limits").click()
    for row in (0, 1, *range(4, 12)):  # all but moisture and protein
        manager.get_by_label("Remove").nth(row).check()
    manager.get_by_label("Accept up to").nth(2).fill("14.5")
    manager.get_by_role("button", name="Add a row").click()
    manager.get_by_label("Limit on").last.select_option("number:test_weight")
    manager.get_by_label("Accept from").last.fill("61.5")
    manager.get_by_label("Required").last.uncheck()
    manager.get_by_role("button", name="Save as a new version").click()
    expect(manager.get_by_role("heading", level=1)).to_contain_text("v2")
    expect(manager.get_by_role("row", name="Test weight").last).to_contain_text("61.5")

    bench.get_by_role("link", name="New delivery").click()
    for label, text in [("Supplier", SUPPLIER), ("Net (t)", "25"), ("Lot code", "D-1")]:
        bench.get_by_label(label).fill(text)
    bench.get_by_role("button", name="Register").click()
    label_url = bench.get_by_role("link", name="Print label").get_attribute("href")
    assert bench.request.get(label_url).body().startswith(b"%PDF")
    expect(bench.locator(".verdict")).to_contain_text("Still needed: Moisture; Protein.")
    type_values(Moisture="16", Protein="10,5")
    expect(bench.locator(".verdict")).to_contain_text("Deduction: 1.8%. Payable: 24.55 t of 25 t.")

    first = sign("deduct")
    assert all(words in first for words in ("C-000001", SUPPLIER, "24.55 t"))
    expect(bench.locator(".verdict")).to_contain_text("C-000001")  # without a reload
    bench.reload()
    expect(bench.get_by_label("Moisture")).to_have_count(0)

    manager.get_by_role("link", name="Correct…").click()
    manager.get_by_role("textbox", name="Reason").fill("Moisture was misread")
    manager.get_by_role("button", name="Reopen").click()
    expect(manager.locator(".verdict")).to_contain_text("is valid until a new certificate")
    bench.get_by_role("searchbox").fill("D-1/1")
    bench.keyboard.press("Enter")
    bench.get_by_role("link", name="Intake screen").click()
    type_values(Moisture="15")
    expect(bench.locator(".verdict")).to_contain_text("Payable: 24.85 t")
    second = sign("deduct")
    assert all(words in second for words in ("C-000002", "Replaces certificate C-000001", "24.85 t"))

    manager.get_by_role("link", name="15.0 %").click()
    expect(manager.get_by_role("row", name="Moisture")).to_contain_text("technician")

    # Beside the reissued lot, one that is rejected and one that waits.
    rejected = lab.api("/api/deliveries/", {"supplier": "=1+1", "tonnes": 10})
    values = [{"analyte": "moisture", "value": 12}, {"analyte": "protein", "value": 13}]
    lab.api(f"/api/samples/{rejected['sample']}/values/", values)
    seen = lab.api(f"/api/lots/{rejected['lot']}/verdict/")["stamp"]
    lab.api(f"/api/lots/{rejected['lot']}/sign/", {"seen": seen}, role="manager")
    lab.api("/api/deliveries/", {"supplier": "=1+1", "tonnes": 4})

    manager.get_by_role("link", name="Reports").click()
    manager.get_by_role("link", name="This month").click()
    deducted = 25 * (15 - 14.5) * 1.2 / 100
    totals = [f"{tonnes:.2f} t" for tonnes in (25 + 10 + 4, 25 - deducted, deducted, 10)]
    expect(manager.locator(".tile strong")).to_contain_text(["3", *totals])
    printed = first_page()
    assert all(total in printed for total in (*totals, "1 lot (4.00 t) is not signed"))
    reasons = manager.locator("details", has=manager.get_by_text("Reasons", exact=True))
    reasons.locator("summary").click()
    reasons.locator(".bars .point").first.click(force=True)  # Plotly listens on a layer above it
    expect(manager.locator("tbody tr")).to_have_text([re.compile(f"D-1.*{SUPPLIER}.*24.85.*C-000002")])
