import pytest


@pytest.mark.parametrize(
    ("content_type", "body", "limit"),
    [
        ("application/json", f'{{"name": "{"x" * 2**21}"}}', "1 MB"),
        ("application/x-www-form-urlencoded", "name=" + "x" * 2**21, "1 MB"),
        ("application/x-www-form-urlencoded", "name=x&" * 2000, "1000 fields"),
    ],
    ids=["json", "form", "fields"],
)
def test_an_oversized_api_request_is_told_the_limit_in_json(technician, settings, content_type, body, limit):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    response = technician.post("/api/suppliers/", body, content_type=content_type)
    assert response.status_code == 400
    assert limit in response.json()["detail"]
