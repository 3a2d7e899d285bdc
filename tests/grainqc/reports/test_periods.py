from datetime import date

import pytest

from grainqc.reports.periods import Period


def period(text):
    return Period(*map(date.fromisoformat, text.split()))


@pytest.mark.parametrize(
    ("chosen", "previous", "last_year"),
    [
        ("2025-03-01 2025-03-31", "2025-02-01 2025-02-28", "2024-03-01 2024-03-31"),
        ("2025-02-01 2025-02-28", "2025-01-01 2025-01-31", "2024-02-01 2024-02-29"),
        ("2025-01-01 2025-03-31", "2024-10-01 2024-12-31", "2024-01-01 2024-03-31"),
        ("2025-03-10 2025-03-16", "2025-03-03 2025-03-09", "2024-03-10 2024-03-16"),
        ("2024-02-29 2024-02-29", "2024-02-28 2024-02-28", "2023-02-28 2023-02-28"),
        (
            "2025-06-01 2025-06-30",
            "2025-05-01 2025-05-10",
            "2024-06-01 2024-06-10",
        ),  # ten days of it have run
    ],
)
def test_a_period_is_compared_with_its_like(chosen, previous, last_year):
    today = date(2025, 6, 10)
    assert period(chosen).previous(today) == period(previous)
    assert period(chosen).last_year(today) == period(last_year)
