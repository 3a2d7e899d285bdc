from decimal import Decimal

import pytest
from django.template import Context, Template

from grainqc.certificates.models import Limit
from grainqc.certificates.selectors.judging import unjudged_result
from grainqc.certificates.selectors.limit_reading import LimitReading
from grainqc.common.rounding import number_text
from grainqc.samples.models import Analyte


@pytest.mark.parametrize(
    ("low", "high", "text"),
    [(7.87, 7.93, "7.87–7.93"), (7.899, 7.902, "7.899–7.902"), (7.84, 7.93, "7.8–7.9"), (0, 0, "0.0–0.0")],
)
def test_an_interval_keeps_its_width_on_pages_and_in_results(db, low, high, text):
    assert Template("{% interval low high 1 %}").render(Context({"low": low, "high": high})) == text
    limit = Limit(kind="analyte", analyte=Analyte.objects.get(key="protein"), decimals=1)
    assert unjudged_result(limit, LimitReading(low, (low, high)), "ROUND_HALF_UP").interval == text


@pytest.mark.parametrize(
    ("number", "decimals", "text"),
    [
        (25.25, 1, "25.3"),
        (55.75, 1, "55.8"),
        (0.3499999999999999, 1, "0.4"),
        (Decimal("2.665"), 2, "2.67"),
        (-0.04, 1, "0.0"),
        (1.5e-12, 13, "0.0000000000015"),
        (float("inf"), 1, "inf"),
    ],
)
def test_a_half_is_printed_rounded_up(number, decimals, text):
    assert number_text(number, decimals) == text


def test_pages_round_a_half_up_too():
    page = Template("{{ tonnes|fixed:1 }} {{ share|percent }} {{ tonnes|scaled_to:25 }}")
    assert page.render(Context({"tonnes": 25.25, "share": 0.0025})) == "25.3 0.3 25.3"
