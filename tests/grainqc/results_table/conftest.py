import csv
import io

import pytest

from tests.support.deliveries import Deliveries


@pytest.fixture
def lab(technician, manager):
    return Deliveries(technician, manager)


@pytest.fixture
def table(viewer):
    """`table(sort="protein")` is the API's rows, by sample code and in order."""
    return lambda **query: {row["sample"]: row for row in viewer.read("/api/results/", **query)["results"]}


@pytest.fixture
def exported(viewer):
    """The rows of a CSV export, as dictionaries."""

    def exported(url="/api/results/", **query):
        response = viewer.get(url, query | {"export": "csv"})
        assert response.status_code == 200, response.content
        return list(csv.DictReader(io.StringIO(response.getvalue().decode("utf-8-sig"))))

    return exported
