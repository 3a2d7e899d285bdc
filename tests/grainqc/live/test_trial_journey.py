"""From a two-site trial's sheet to its line-by-site table."""

import csv
import random
from collections import defaultdict
from statistics import mean

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

LINES, SITES = [f"DH-{number}" for number in range(1, 13)], ("North", "South")


def write_trial(path):
    """Write a simulated trial with no sample codes. Return its plots' values by line, site and column."""
    draw, plots = random.Random(1), defaultdict(list)
    rows = [["Plot", "Line", "Site", "Block", "Protein 1", "Protein 2", "Yield (t/ha)"]]
    for site in SITES:
        for plot, (block, line) in enumerate(((block, line) for block in (1, 2, 3) for line in LINES), 101):
            proteins = [round(draw.gauss(11, 1), 1) for _ in range(draw.choice([0, 1, 2, 2, 2, 2]))]
            tonnes = round(draw.gauss(7, 1), 2)
            rows.append([plot, line, site, block, *[*proteins, "", ""][:2], tonnes])
            plots[line, f"yield_{site}"].append(tonnes)
            plots[line, f"protein_{site}"] += [mean(proteins)] if proteins else []
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    return plots


def test_a_two_site_trial_gives_a_line_by_site_table(lab, log_in, tmp_path):
    plots = write_trial(tmp_path / "trial.csv")
    page = log_in(lab, "manager")
    page.goto("/imports/new/")
    page.locator("input[name=file]").set_input_files(tmp_path / "trial.csv")
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_label("Line: Holds")).to_have_value("cultivar")
    page.get_by_label("Yield (t/ha): Holds").select_option(label="New analyte")
    expect(page.get_by_text("New analytes")).to_be_visible()
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="See the results").click()
    expect(page.get_by_text("1–50 of 72")).to_be_visible()

    page.get_by_role("link", name="Means").click()
    page.get_by_label("Split by").select_option(label="Site")
    expect(page.get_by_role("columnheader", name="South")).to_have_count(2)
    page.get_by_text("Saved views").click()
    page.get_by_label("Name of this view").fill("Line by site")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("heading", name="Results: Line by site")).to_be_visible()
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").first.click()

    with download.value.path().open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [(row.pop("cultivar"), row.pop("samples")) for row in rows] == [(line, "6") for line in LINES]
    table = {
        (line, key): float(text)
        for line, row in zip(LINES, rows, strict=True)
        for key, text in row.items()
        if text
    }
    assert table == pytest.approx(
        {place: mean(values) for place, values in plots.items() if values}, abs=1e-6
    )

    page.get_by_role("link", name="Scatter plot").click()
    page.get_by_label("Site", exact=True).fill("North")
    page.get_by_label("Site", exact=True).press("Enter")
    with_both = sum(len(plots[line, "protein_North"]) for line in LINES)
    expect(page.locator(".chart .point")).to_have_count(with_both)
