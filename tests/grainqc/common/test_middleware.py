import pytest


@pytest.mark.parametrize(
    ("content_type", "body", "status", "limit"),
    [
        ("application/json", f'{{"name": "{"x" * 2**21}"}}', 413, "1 MB"),
        ("application/x-www-form-urlencoded", "name=" + "x" * 2**21, 413, "1 MB"),
        ("application/x-www-form-urlencoded", "name=x&" * 2000, 400, "1000 fields"),
    ],
    ids=["json", "form", "fields"],
)
def test_an_oversized_api_request_is_told_the_limit_in_json(
    technician, settings, content_type, body, status, limit
):
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 2**20
    response = technician.post("/api/suppliers/", body, content_type=content_type)
    assert response.status_code == status
    assert limit in response.json()["detail"]
