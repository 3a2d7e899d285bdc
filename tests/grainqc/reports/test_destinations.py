from pytest import approx  # noqa: PT013

from tests.grainqc.reports.conftest import MARCH


def test_a_destination_has_its_tonnes_and_weighted_quality_however_it_was_typed(season, viewer):
    season.limit_moisture()
    season.deliver("2025-03-03", tonnes=30, moisture=13, destination="Силос 1")
    season.deliver("2025-03-04", tonnes=10, moisture=16, destination="силос1")
    season.deliver("2025-03-05", tonnes=50, moisture=18, destination="Силос 1")  # rejected
    season.deliver("2025-03-05", tonnes=7)
    season.arrive("2025-03-06T09:00Z", tonnes=5, destination="Силос 1")
    tipped = season.deliver("2025-03-07", tonnes=20, moisture=14)
    season.manager.send(f"/api/lots/{tipped.lot_id}/", {"destination": "<b>/2"}, "patch")

    found = [
        (one["name"], one["outcomes"]["all"]["tonnes"], one["quality"][0]["mean"])
        for one in season.figures()["destinations"]
    ]
    assert found == [("Силос 1", 45, approx(13.75)), ("<b>/2", 20, 14)]
    listed = viewer.page(f"/destinations/?{MARCH}")
    assert "13.75" in listed
    assert "<b>" not in listed
    page = viewer.page(f"/destinations/one/?{MARCH}&destination=СИЛОС 1")
    assert "45.00 t" in page
    assert "13.75 %" in page
    assert [
        lot["tonnes"] for lot in viewer.read(f"/api/reports/lots/?{MARCH}&destination=силос 1")["results"]
    ] == [5, 10, 30]


def test_without_destinations_the_page_says_where_to_enter_one(viewer):
    assert "Enter the silo or store" in viewer.page("/destinations/")
    assert viewer.get("/destinations/one/").url == "/destinations/"
    assert "Nothing was received" in viewer.page("/destinations/one/?destination=Nowhere")
