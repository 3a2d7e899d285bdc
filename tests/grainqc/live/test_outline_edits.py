"""Splitting, joining and adding objects in the viewer, by mouse and by touch."""

import csv

import pytest
from playwright.sync_api import expect

from analysis.simulate.barley import simulate_scan

TO_SCREEN = """points => points.map(([x, y]) => {
    const point = new DOMPoint(x, y).matrixTransform(document.getElementById("viewer").getScreenCTM());
    return {x: point.x, y: point.y};
})"""


def by_mouse(page, points):
    first, *rest = page.evaluate(TO_SCREEN, points)
    page.mouse.move(**first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(**point, steps=2)
    page.mouse.up()


def by_touch(page, points):
    screen = page.context.new_cdp_session(page)
    for index, point in enumerate(page.evaluate(TO_SCREEN, points)):
        kind = "touchMove" if index else "touchStart"
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [point]})
    screen.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


@pytest.mark.slow
@pytest.mark.parametrize(("draw", "seed"), [(by_mouse, 1), (by_touch, 2)])
def test_split_join_add_and_undo(draw, seed, lab, log_in, tmp_path):
    scan = tmp_path / "scan.png"
    simulate_scan({"good": 12}, dpi=300, size_mm=(55, 55), touching=0, seed=seed).save(scan)
    with scan.open("rb") as file:
        fields = {"sample": lab.api("/api/samples/", {"code": draw.__name__})["id"], "pipeline": "kernels"}
        path = f"/api/captures/{lab.api('/api/captures/', fields | {'files': file}, multipart=True)['id']}/"
    lab.finished(path)
    rows = csv.DictReader(lab.fetch(f"{path}measurements/").decode().splitlines())
    centres = [(int(row["x_px"]), int(row["y_px"])) for row in rows]
    x, y = min(centres, key=lambda centre: abs(centre[0] - 325) + abs(centre[1] - 325))

    page = log_in(lab, "technician")
    page.goto(path.removeprefix("/api"))

    def wait_for_page(kernels, edits):
        expect(page.locator("[data-undo-edit]")).to_have_count(edits)
        expect(page.get_by_role("heading", name=f"{kernels} kernels")).to_be_visible()
        expect(page.locator("#viewer polygon:not(.excluded)")).to_have_count(kernels)

    page.get_by_role("button", name="Zoom in").click()
    view = page.locator("#viewer").get_attribute("viewBox")
    page.get_by_role("button", name="Split", exact=True).click()
    draw(page, [(x, y)])  # a slip, which draws no line
    draw(page, [(x - 30, y), (x, y), (x + 30, y)])
    wait_for_page(13, edits=1)
    expect(page.locator("#viewer")).to_have_attribute("viewBox", view)
    page.screenshot(path=tmp_path / "split.png")

    page.get_by_role("button", name="Join", exact=True).click()
    for tap in (y - 7, y - 7, y - 7, y + 7):  # the second tap lets go of the first
        draw(page, [(x, tap)])
    wait_for_page(12, edits=2)

    page.get_by_role("button", name="Add", exact=True).click()
    draw(page, [(x - 40, y - 40), (x + 40, y - 40), (x + 40, y + 40), (x - 40, y + 40), (x - 40, y - 40)])
    expect(page.locator(".notice", has_text="Edit 3")).to_contain_text("already measured")
    page.screenshot(path=tmp_path / "add.png")

    page.get_by_role("button", name="Undo edit 2").dblclick()
    wait_for_page(13, edits=2)
    assert [edit["kind"] for edit in lab.api(path)["edits"]] == ["split", "add"]
