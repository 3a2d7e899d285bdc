"""A swapped pair is withdrawn on the model's page, the model is trained again, and its charts are saved."""

from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from analysis.simulate.wheat import simulate_wheat
from tests.grainqc.live.test_retraining import scan

pytestmark = pytest.mark.slow

SITE = '<script>alert("x")</script> & Söhne'


def test_from_a_swap_to_a_figure(lab, log_in, tmp_path):
    wheat = simulate_wheat(60)
    pair = [wheat.protein.argmin(), wheat.protein.argmax()]
    wheat.protein[pair] = wheat.protein[pair[::-1]]
    scan(lab, tmp_path, wheat, "W")
    sample = lab.api("/api/samples/?search=W1")["results"][0]
    lab.api(f"/api/samples/{sample['id']}/", {"group": SITE}, method="PATCH")
    run = lab.api("/api/training-runs/", {"pipeline": "spectra", "analytes": ["protein"]})
    (model,) = lab.finished(f"/api/training-runs/{run['id']}/")["models"]

    page = log_in(lab, "technician")
    page.goto(f"/models/{model}/")
    swap = page.locator("#suspects li", has_text="may be swapped")
    expect(swap.locator("strong a")).to_have_text([f"W{row}" for row in sorted(pair)])
    for button, withdrawn in (("Withdraw values", 2), ("Restore values", 0), ("Withdraw values", 2)):
        swap.get_by_role("button", name=button).dblclick()
        expect(swap.get_by_role("link", name="Withdrawn")).to_have_count(withdrawn)
        page.wait_for_load_state()
    page.get_by_role("button", name="Train again").dblclick()
    expect(page.locator("main .notice.success")).to_contain_text("Good enough")
    assert lab.api("/api/training-runs/")["count"] == 2

    page.get_by_role("link", name="auto", exact=True).click()
    page.get_by_role("link", name="Score plot").click()
    page.get_by_label("Colour by").select_option(label="Plot")
    page.wait_for_url("**colour=plot**")
    with page.expect_download() as saved:
        page.get_by_role("button", name="SVG").click()
    assert saved.value.suggested_filename.endswith("Score plot.svg")
    svg = ElementTree.parse(saved.value.path()).getroot()
    assert f"{SITE}, n = 1" in svg.itertext()
    assert not svg.findall(".//{*}script")
    assert len(svg.findall(".//{*}g[@class='scatterlayer mlayer']//{*}path")) == 58
