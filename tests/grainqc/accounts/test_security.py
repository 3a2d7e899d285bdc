"""What holds for every address, present and future."""

import stat

import pytest

from grainqc.samples.models import Supplier
from tests.support.live import LiveLab, embedded_environment
from tests.support.routes import all_routes

OPEN_TO_ALL = {"healthz", "login", "password_reset", "password_reset_confirm", "password_reset_done", "setup"}


def test_nothing_else_is_served_without_a_login(db, client):
    def lets_in(response):
        return response.status_code != 401 and not response.get("Location", "").startswith("/login/")

    urls = {route.url(): route.name for route in all_routes()}
    served = {name for url, name in urls.items() if lets_in(client.get(url)) or lets_in(client.post(url))}
    assert served == OPEN_TO_ALL


def test_pages_run_only_the_lab_s_own_scripts(viewer):
    policy = viewer.get("/")["Content-Security-Policy"]
    assert "default-src 'self'" in policy
    assert "script-src" not in policy
    assert "frame-ancestors 'none'" in policy


def test_a_stranger_s_host_name_is_refused(viewer):
    assert viewer.get("/", headers={"Host": "elsewhere.example"}).status_code == 400


def test_behind_tls_the_deployment_check_is_clean(tmp_path):
    lab = LiveLab(tmp_path, embedded_environment(tmp_path) | {"GRAINQC_URL": "https://grain.lab.example"})
    assert "no issues" in lab.succeed("check", "--deploy", "--tag", "security")
    assert stat.S_IMODE((tmp_path / "secret-key").stat().st_mode) == 0o600
    header = "print(Client().get('/static/grainqc/css/base.css', secure=True)['Strict-Transport-Security'])"
    lab.environment["GRAINQC_HOSTS"] = "testserver"
    visit = f"from django.test import Client; {header}"
    assert lab.succeed("shell", "--no-imports", "-c", visit) == "max-age=31536000\n"


@pytest.mark.parametrize("path", ["/samples/?q=%00", "/api/samples/?code=a%00b", "/examples/%00"])
def test_a_null_character_in_an_address_is_refused(viewer, path):
    assert viewer.get(path).status_code == 400


def test_an_upload_that_cannot_be_kept_is_refused_unread(technician, scans, sample, settings, monkeypatch):
    monkeypatch.setattr("grainqc.common.middleware.available_bytes", lambda: 1000)
    assert "disk is full" in technician.upload([scans.file()], sample=sample.pk).json()["detail"]
    settings.MAX_UPLOAD_BYTES = 1000
    assert technician.upload([scans.file()], sample=sample.pk).status_code == 413


@pytest.mark.parametrize(
    "body",
    [
        "[" * 100_000,
        '{"code": "big", "padding": "%s"}' % ("x" * 21 * 2**20),
        '{"code": "a", "lot": %s}' % ("9" * 5000),
    ],
    ids=["deep", "long", "digits"],
)
def test_outsize_json_is_refused(technician, body):
    assert technician.post("/api/samples/", body, content_type="application/json").status_code == 400


def test_a_page_of_results_has_a_thousand_at_most(viewer):
    Supplier.objects.bulk_create(Supplier(name=f"Farm {number}") for number in range(1001))
    assert len(viewer.read("/api/suppliers/", page_size=10**9)["results"]) == 1000


def test_an_error_in_a_field_that_the_form_lacks_is_still_shown(manager):
    assert (
        "Ensure this value" in manager.post("/crops/new/", {"name": "Oats", "seen_revision": "9" * 30}).text
    )
