"""Searching and paging, shown on lots."""

import pytest
from django.db import connection

from grainqc.common.indexes import ensure_fts_tables
from grainqc.samples.models import Crop, Lot, Supplier

VEHICLES = ["ŁÓDŹ 7", 'say "when"', "100%", "a_b", "x* OR y", "back\\slash", "NEAR(z)"]


def add_lot(code, **fields):
    return Lot.objects.create(code=code, crop=Crop.objects.first(), **fields)


def found(person, words):
    return {lot["code"] for lot in person.read("/api/lots/", search=words)["results"]}


@pytest.mark.parametrize("few", [1, 1000], ids=["common", "rare"])
def test_words_are_found_as_typed_in_any_letter_case(viewer, monkeypatch, few):
    monkeypatch.setattr("grainqc.common.search.MAX_RARE_MATCHES", few)
    for number, vehicle in enumerate(VEHICLES):
        add_lot(f"L{number}", vehicle=vehicle)
    add_lot("L7", supplier=Supplier.objects.create(name="Żuławy 大麦"))
    asked = {"łódź": 0, "łó": 0, 'hen"': 1, "00%": 2, "_": 3, "x*": 4, "k\\s": 5, "near(": 6, "żuł 大麦": 7}
    assert {words: found(viewer, words) for words in asked} == {w: {f"L{n}"} for w, n in asked.items()}


def test_a_search_follows_edits_and_deletions(viewer):
    kept, gone = add_lot("North 1"), add_lot("North 2")
    Lot.objects.filter(pk=kept.pk).update(code="South 1")
    gone.delete()
    assert (found(viewer, "north"), found(viewer, "south")) == (set(), {"South 1"})


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL keeps its own indexes")
def test_words_are_indexed_again_after_a_migration_has_copied_their_table(viewer):
    with connection.cursor() as cursor:
        cursor.execute("DROP TRIGGER lot_search_words_insert")
    add_lot("North 1")
    assert not found(viewer, "north")
    ensure_fts_tables()
    add_lot("North 2")
    assert found(viewer, "north") == {"North 1", "North 2"}


def test_a_list_too_long_to_count_can_still_be_read_to_its_end(viewer, monkeypatch):
    monkeypatch.setattr("grainqc.common.pagination.MAX_API_COUNT", 4)
    lots = [add_lot(f"L{number}").pk for number in range(9)]
    pages, url = [], "/api/lots/?page_size=2&ordering=id"
    while url:
        pages.append(viewer.read(url))
        url = pages[-1]["next"]
    assert [lot["id"] for page in pages for lot in page["results"]] == lots
    assert [page["count"] for page in pages] == [None, None, None, 9, 9]
    assert viewer.get("/api/lots/?page=" + 30 * "9").status_code == 404


def test_a_page_says_when_it_has_not_counted_all(viewer, monkeypatch):
    for number in range(55):
        add_lot(f"L{number}")
    monkeypatch.setattr("grainqc.common.pagination.MAX_COUNT", 52)
    assert "1–50 of more than 52" in viewer.page("/lots/")
    assert "51–55 of 55" in viewer.page("/lots/?page=7")


def test_the_search_box_looks_for_two_letters_only_in_the_latest_records(viewer, monkeypatch):
    monkeypatch.setattr("grainqc.workbench.views.search.MAX_UNINDEXED_RECORDS", 2)
    for code in ("AB-1", "AB-2", "AB-3"):
        add_lot(code)
    for words, codes in {"ab": ["AB-2", "AB-3"], "ab-": ["AB-1", "AB-2", "AB-3"]}.items():
        hits = viewer.get("/search/", {"q": words}).context["hits"]
        assert sorted(str(hit["record"]) for hit in hits) == codes


def test_the_search_box_leads_on_to_the_matches_that_it_does_not_show(viewer, monkeypatch):
    monkeypatch.setattr("grainqc.workbench.views.search.MAX_HITS_PER_KIND", 1)
    add_lot("A&B-1"), add_lot("A&B-2")
    (more,) = viewer.get("/search/", {"q": "a&b"}).context["more"]
    assert viewer.get(more["url"]).context["table"].paginator.count == 2
