from datetime import datetime, time

import pytest

from grainqc.calibrations.cron import next_due


@pytest.mark.parametrize(
    ("after", "day", "due"),
    [
        ("2027-01-04T01:29", {}, "2027-01-04T01:30"),
        ("2027-01-04T01:30", {}, "2027-01-05T01:30"),
        ("2027-07-03T23:00", {}, "2027-07-04T00:30"),
        ("2027-03-27T12:00", {}, "2027-03-28T01:30"),  # the clocks skip 02:30
        ("2027-10-31T00:30", {}, "2027-11-01T01:30"),  # and repeat it
        ("2027-01-04T12:00", {"weekday": 0}, "2027-01-11T01:30"),
        ("2027-01-31T12:00", {"day_of_month": 31}, "2027-02-28T01:30"),
        ("2027-01-01T12:00", {"day_of_month": 1}, "2027-02-01T01:30"),
    ],
)
def test_half_past_two_in_warsaw_as_utc(after, day, due):
    found = next_due(datetime.fromisoformat(after + "Z"), time(2, 30), "Europe/Warsaw", **day)
    assert found == datetime.fromisoformat(due + "Z")
