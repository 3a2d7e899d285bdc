"""Which sample a file goes to. It must never be a wrong one."""

import re
from html import unescape

import pytest
from django.utils import timezone

from grainqc.certificates.services.lots import create_lot_sample, register_delivery
from grainqc.samples.models import Sample


@pytest.fixture
def other(new_sample):
    return new_sample("S-2")


def test_the_name_outranks_the_bench(bench, technician, sample, other, new_sample):
    register_delivery("Farm", code="270102-01")
    create_lot_sample(register_delivery("Farm", code="270102-02").lot)
    new_sample("1001")
    bench.open(technician, other)
    expected = {
        "s1.png": "S-1",
        "S-1_pan.png": "S-1 pan",
        "S-1-pan.png": "S-1 pan",
        "S-1_2.5_2.png": "S-1 2.5–2.8 mm",
        "over 2.8 mm/S-1.png": "S-1 over 2.8 mm",
        "barley S-1 2027-01-02.png": "S-1",
        "S-1/scan0001.png": "S-1",
        "270102-01.png": "270102-01/1",
        "270102-01_2_pan.png": "270102-01/1 pan",
        "270102-02_2.png": "270102-02/2",
        "scan0001.png": "S-2",
        "IMG_0042_pan.png": "S-2 pan",
        "pan/Untitled-3.png": "S-2 pan",
        "270102-02.png": "waiting: the name matches several samples",
        "S-1_S-2.png": "waiting: the name matches several samples",
        "S-2/S-1.png": "waiting: the name matches several samples",
        "S-99.png": "waiting: there is no sample “S-99”",
        "S-1b.png": "waiting: there is no sample",
        "B7.png": "waiting: there is no sample",
        "270102-03_pan.png": "waiting: there is no sample “270102-03”",
        "S-99/scan.png": "waiting: there is no sample “S-99”",
        "scan_1001.png": "waiting: It is not clear",
        "1001.png": "waiting: It is not clear",
        "S-1_2.4.png": "waiting: Sample S-1 has no fraction “2.4”",
        "pan/S-1_2.8.png": "waiting: The name and the folder give more than one fraction",
    }
    fates = {name: bench.scan(name) for name in expected}
    assert {n: f[: len(expected[n])] if "waiting" in f else f for n, f in fates.items()} == expected


def test_the_bench_follows_its_user_and_a_name_may_be_used_again(bench, technician, sample, other):
    assert "No sample was open" in bench.scan("scan.png")
    for one in (sample, other):
        bench.open(technician, one)
        assert bench.scan("scan.png") == one.code


def test_a_bench_stays_open_while_it_is_used_but_not_overnight(bench, technician, sample):
    bench.open(technician, sample)
    for name in ("first.png", "second.png"):
        bench.wait(600)
        assert bench.scan(name) == "S-1"
    bench.wait(16 * 3600)
    assert "No sample was open" in bench.scan("morning.png")


def test_looking_at_a_page_opens_nothing_and_turning_to_another_sample_closes(
    bench, technician, sample, other
):
    assert "Scan this sample" in technician.page(sample.get_absolute_url())
    assert technician.read("/api/benches/")["count"] == 0
    bench.open(technician, sample)
    technician.send("/api/benches/leave-others/", {"sample": other.pk})
    assert bench.scan("scan.png").startswith("waiting")


def test_the_page_is_refreshed_only_for_its_own_results(bench, technician, sample):
    url = unescape(re.search(r'hx-get="([^"]*/bench/[^"]*)', technician.page(sample.get_absolute_url()))[1])
    assert technician.get(url).status_code == 204
    bench.open(technician, sample)
    card = technician.get(url)
    assert "Scan now" in card.text
    assert "HX-Trigger" not in card
    bench.scan("scan.png")
    assert "refresh" in technician.get(url)["HX-Trigger"]


def test_two_people_on_one_instrument(bench, person, sample, other):
    first, second = person("technician", "first"), person("technician", "second")
    bench.open(first, sample)
    assert "first is scanning S-1" in second.page(other.get_absolute_url())
    bench.open(second, other)
    assert "More than one sample" in bench.scan("both.png")
    bench.open(second, other, take_over=True)
    assert bench.scan("alone.png") == "S-2"


def test_a_scan_that_may_have_been_started_for_the_last_sample_waits(bench, technician, sample, other):
    bench.open(technician, sample)
    bench.wait(20)
    bench.open(technician, other)
    assert "More than one sample" in bench.scan("late.png")


def test_a_signed_sample_takes_nothing(bench, technician, sample):
    bench.open(technician, sample)
    Sample.objects.update(locked_at=timezone.now())
    assert "has been signed" in bench.scan("scan.png")
    assert "has been signed" in bench.scan("S-1.png")
    technician.send(
        "/api/benches/open/", {"sample": sample.pk, "instrument": bench.instrument.pk}, expect=409
    )


@pytest.mark.parametrize(
    ("age_s", "fate"),
    [
        (20, "S-2"),
        (120, "made before it came"),
        (86_400, "made before it came"),
        (-30, "S-2"),
        (-3600, "future"),
    ],
)
def test_an_old_file_or_another_clock(bench, technician, sample, other, age_s, fate):
    bench.open(technician, sample)
    bench.wait(300)
    bench.open(technician, other)
    bench.wait(60)
    assert fate in bench.scan("scan.png", age_s=age_s)


def test_many_files_copied_in_at_once_wait(bench, technician, sample):
    bench.open(technician, sample)
    for number in range(11):
        bench.write(f"scan{number}.png")
    bench.wait()
    assert "Many files" in bench.fate("scan0.png")
    assert not sample.captures.exists()


@pytest.mark.parametrize("clock_is_known", [True, False])
def test_files_made_while_nothing_watched_go_by_their_time_if_the_clock_is_right(
    bench, technician, sample, other, clock_is_known
):
    if clock_is_known:
        bench.scan("S-1.png")
    bench.wait(60)
    for one in (sample, other):
        technician.send("/api/benches/open/", {"sample": one.pk, "instrument": bench.instrument.pk})
        bench.wait(60, watched=False)
        bench.write(f"scan{one.pk}.png")
        bench.wait(60, watched=False)
    bench.restart()
    bench.wait()
    for one in (sample, other):
        assert (one.code if clock_is_known else "More than one") in bench.fate(f"scan{one.pk}.png")


def test_a_file_that_stalls_goes_to_the_bench_only_if_the_sample_is_the_same(
    bench, technician, sample, other
):
    bench.open(technician, sample)
    for name in ("same.png", "changed.png"):
        assert "incomplete" in bench.scan(name, content=bench.picture[:3000])
    assert bench.scan("same.png") == "S-1"
    bench.open(technician, other)
    assert "started before" in bench.scan("changed.png")
    assert technician.read("/api/arrivals/", status="waiting")["count"] == 1
