import html
import random
import re
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal

import pytest

from grainqc.certificates.models import Certificate
from grainqc.reports.layout import Headline
from grainqc.reports.selectors import scores
from grainqc.samples.models import Lab, Lot, Supplier
from tests.grainqc.reports.conftest import CHINESE, MARCH
from tests.support.full_lab import FullLab

PDF = f"/api/reports/figures/?{MARCH}&export=pdf"


def half_up(number, step):
    return number.quantize(Decimal(step), ROUND_HALF_UP)


def attention(page):
    card = page.partition("Needs attention")[2].partition("</section>")[0]
    return [
        (html.unescape(url), html.unescape(text))
        for url, text in re.findall(r'href="(.*?)">\s*(.*?)\s*</a>', card)
    ]


def outcomes(accept=0, deduct=0, reject=0):
    counts = {"accept": accept, "deduct": deduct, "concession": 0, "reject": reject, "unsigned": 0}
    return {name: {"lots": lots} for name, lots in (counts | {"all": sum(counts.values())}).items()}


def test_the_pdf_is_one_page_and_its_totals_equal_an_independent_sum(season, viewer):
    price, draw, expected = Decimal("212.55"), random.Random(1), {}
    season.limit_moisture(price_per_tonne=str(price))
    for month, count in (("2025-03", 12), ("2025-02", 3), ("2024-03", 3)):
        sums = expected[month] = dict.fromkeys(
            ("Delivered", "Payable", "Deducted", "Rejected", "Amount to pay"), 0
        )
        for number in range(count):
            tonnes, moisture = Decimal(draw.randrange(5000, 30000)) / 1000, (13, 16, 17)[number % 3]
            late = number % 2  # weighed only after it was signed
            sample = season.deliver(
                f"{month}-{number + 1:02}", f"Farm {number % 5}", None if late else str(tonnes), moisture
            )
            if late:
                season.manager.send(f"/api/lots/{sample.lot_id}/", {"tonnes": str(tonnes)}, "patch")
            payable = half_up(tonnes * {13: 1, 16: Decimal("0.9875"), 17: 0}[moisture], "0.001")
            sums["Delivered"] += tonnes
            sums["Payable"] += payable
            sums["Rejected" if moisture == 17 else "Deducted"] += tonnes - payable
            sums["Amount to pay"] += half_up(payable * price, "0.01")
    season.arrive("2025-03-20T09:00Z", tonnes=10)
    expected["2025-03"]["Delivered"] += 10

    (printed,) = season.pages(PDF)
    for name, total in expected["2025-03"].items():
        unit = "" if name == "Amount to pay" else " t"
        words = f"{name} {half_up(total, '0.01'):,}{unit}"
        for label, month in (("Previous", "2025-02"), ("Last year", "2024-03")):
            before = expected[month][name]
            words += (
                f" {label}: {half_up(before, '0.01'):,}{unit} ({half_up(100 * total / before - 100, '1'):+}%)"
            )
        assert words.replace("-", "−") in printed
    for words in ("Lots 13 Previous: 3", "1 lot (10.00 t) is not signed", "Farm 4", "Page 1 of 1"):
        assert words in printed
    assert f"Amount: {expected['2025-03']['Amount to pay']:,}." in viewer.page(f"/settlement/?{MARCH}")


def test_thousands_of_lots_and_long_names_still_make_one_page(season):
    lab = FullLab()
    lab.grow_to(2000, lab.add_findings)
    Lab.objects.update(name="W" * 200)
    for supplier in Supplier.objects.all():
        Supplier.objects.filter(pk=supplier.pk).update(name=f"{supplier.pk} {CHINESE * 39}")
    first = date.today() - timedelta(1100)
    (printed,) = season.pages(f"/api/reports/figures/?first={first}&export=pdf")
    delivered = sum(Lot.objects.values_list("tonnes", flat=True))
    payable = sum(Certificate.objects.values_list("payable_tonnes", flat=True))
    for words in (
        f"Delivered {delivered:,.2f} t",
        f"Payable {payable:,.2f} t",
        "the worst 4 of 40 suppliers",
    ):
        assert words in printed


def test_without_prices_there_is_no_money_and_without_weights_lots_are_counted(season):
    season.limit_moisture()
    season.deliver("2025-03-03", tonnes=None)
    (printed,) = season.pages(PDF)
    assert "Accepted in full 1 Previous: 0" in printed
    assert "Nothing in this period needs attention." in printed
    assert not re.search(r"Amount|\d t\b", printed)


def test_three_things_need_attention_and_each_leads_to_its_lots(season, viewer):
    season.limit_moisture()
    for day, moisture in enumerate((17, 17, 16), 1):
        season.deliver(f"2025-03-0{day}", "Wet Farm", 20, moisture)
        season.deliver(f"2025-03-0{day}", "Dry Farm", None if day == 1 else 20)
    season.arrive("2025-03-20T09:00Z")
    season.arrive("2025-03-21T09:00Z")
    urls, sentences = zip(*attention(viewer.page(f"/reports/?{MARCH}")), strict=True)
    assert sentences == (
        "Moisture was the main problem in 3 of 6 signed lots. "
        "40.00 t were rejected. The deductions total 0.25 t.",
        "Wet Farm: 0 of 3 signed lots were accepted in full. Of the other suppliers' lots, 100% were. "
        "Main reason: Moisture.",
        "2 lots arrived more than 3 days ago and are not signed yet.",
    )
    assert [viewer.read(f"/api{urls[at]}")["count"] for at in (0, 2)] == [3, 2]
    ((url, sentence),) = attention(
        viewer.page(f"/suppliers/{Supplier.objects.get(name='Dry Farm').pk}/?{MARCH}")
    )
    assert sentence.startswith("1 accepted lot has no net weight.")
    assert viewer.read(f"/api{url}")["count"] == 1


def test_a_fall_within_the_period_and_since_the_last_one_are_named(season, viewer):
    season.limit_moisture()
    for day, moisture in (("2025-03-03", 13), ("2025-03-25", 16)):
        for _lot in range(5):
            season.deliver(day, moisture=moisture)
    march, late = (viewer.page(f"/reports/?first=2025-03-{day}&last=2025-03-31") for day in ("01", "17"))
    assert "North Farm: the share of lots accepted in full fell during this period, from 100% to 0%." in march
    assert "Lots accepted in full fell to 0%, from 100% in the previous period." in late


def test_a_fall_that_chance_explains_is_not_one():
    assert not scores.has_fallen(outcomes(9, 1), outcomes(6, 4))
    assert scores.has_fallen(outcomes(90, 10), outcomes(60, 40))


@pytest.mark.parametrize(
    ("better", "worse"),
    [
        (outcomes(190, 0, 10), outcomes(2)),  # two good lots prove less than two hundred
        (outcomes(0, 0, 2), outcomes(0, 0, 200)),  # and so do two bad ones
        (outcomes(900, 0, 100), outcomes(14, 0, 6)),  # more faults in all, but fewer for its size
        (outcomes(20), outcomes(850, 0, 150)),
        (outcomes(5, 5), outcomes(5, 0, 5)),
    ],
)
def test_the_score_ranks_by_share_and_trusts_more_lots_more(better, worse):
    both = {name: {"lots": better[name]["lots"] + worse[name]["lots"]} for name in better}
    start = scores.starting_points(both)
    assert scores.supplier_score(better, start) > scores.supplier_score(worse, start)


def test_a_score_is_as_the_page_states_it_also_on_the_suppliers_own_page(march, viewer):
    # The five signed lots have 100, 50, 0, 50 and 100 points, so each score starts with 5 lots of 60.
    cards = {card["name"]: card for card in march.figures()["suppliers"]}
    assert (cards["<b>"]["score"], cards[CHINESE]["score"]) == (400 / 6, 350 / 6)
    assert "starts with 5 lots of 60 points" in viewer.page(f"/reports/?{MARCH}")
    assert march.figures(supplier=cards[CHINESE]["id"])["suppliers"][0]["score"] == 350 / 6
    ranking = march.pages(PDF)[0].partition("Supplier ranking")[2]
    assert re.findall(r"(\d) (\S+)[^\d]* (\d\d) \d ", ranking.replace("=1+1", "Sum")) == [
        ("1", "<b>", "67"),
        ("2", "Sum", "58"),
        ("2", CHINESE, "58"),
        ("4", "Żółć", "57"),
    ]


def test_a_key_figure_stands_against_its_limit(march):
    (printed,) = march.pages(PDF)
    assert "Moisture 15.30 % (outside the limit) Limit: at most 15 Lots outside: 2 of 5" in printed


def test_an_empty_period_leads_to_the_last_one_with_lots(march, viewer):
    assert "?first=2024-03-23&amp;last=2025-03-22" in viewer.page(
        "/reports/?first=2025-06-01&last=2025-06-30"
    )


def test_a_rise_of_over_1000_per_cent_is_given_as_a_factor():
    headline = Headline("Deducted", "t", 2, 7.0, {"Previous": 0.05, "Last year": 1.0})
    assert headline.comparisons == ["Previous: 0.05 t (×140)", "Last year: 1.00 t (+600%)"]
