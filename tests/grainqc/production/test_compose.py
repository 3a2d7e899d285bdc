"""docker-compose.yml, as far as it can be tested without a Docker engine."""

import json
import os
import re
import shutil
import subprocess

import pytest
import requests

from tests.support.live import PASSWORD, ROOT, wait_for
from tests.support.stack import compose_up, servers

pytestmark = pytest.mark.slow


@pytest.fixture
def compose_config(tmp_path):
    """Compose's own reading of the file, given the lines of `.env`."""
    for program in (["docker", "compose"], ["docker-compose"]):
        if shutil.which(program[0]) and not subprocess.run([*program, "version"], check=False).returncode:
            break
    else:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("it takes Docker Compose on the PATH")
    shutil.copy(ROOT / "docker-compose.yml", tmp_path)

    def read(*lines):
        (tmp_path / ".env").write_text("\n".join(lines))
        command = [*program, "config", "--format", "json"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    return read


def test_there_is_no_default_password(compose_config):
    assert "POSTGRES_PASSWORD" in compose_config("REDIS_PASSWORD=b").stderr
    assert "REDIS_PASSWORD" in compose_config("POSTGRES_PASSWORD=a").stderr


def test_only_the_web_server_is_published_and_only_to_this_machine(compose_config):
    read = compose_config("POSTGRES_PASSWORD=a", "REDIS_PASSWORD=b", "GRAINQC_URL=https://grain.lab.example")
    assert read.returncode == 0, read.stderr
    services = json.loads(read.stdout)["services"]
    published = [
        (name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", [])
    ]
    assert published == [("web", "127.0.0.1")]
    assert [name for name, service in services.items() if "healthcheck" not in service] == ["prepare"]
    assert services["training"]["environment"]["GRAINQC_URL"] == "https://grain.lab.example"


def test_from_the_first_start_to_a_result_on_two_workers(tmp_path, new_scan):
    with compose_up(tmp_path) as lab, requests.Session() as browser:
        link = lab.url + re.search(r"administrator at http://localhost:8000(\S+)", lab.printed)[1]
        browser.get(link)
        form = {"username": "ann", "password1": PASSWORD, "password2": PASSWORD}
        assert (
            "Log out" in browser.post(link, form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]}).text
        )
        assert browser.get(f"{lab.url}/static/grainqc/css/base.css").ok
        assert "administrator" not in lab.run("prepare")

        lab.tokens["technician"] = lab.succeed("token", "ann").strip()
        lab.start("analysis")  # as --scale does
        wait_for(lambda: len(lab.workers("analysis")) == 2)
        sample = lab.api("/api/samples/", {"code": "first"})["id"]
        captures = [lab.upload(new_scan(), sample) for _ in range(4)]
        assert [lab.finished(capture)["object_count"] for capture in captures] == [12] * 4
        assert "Traceback" not in lab.logs()


def test_behind_a_tls_proxy_nothing_travels_in_the_clear(tmp_path):
    with servers(tmp_path, GRAINQC_URL="https://grain.lab.example") as lab:
        assert "administrator at https://grain.lab.example/setup/" in lab.run("prepare")
        assert "no issues" in lab.succeed("check", "--deploy")
        lab.start("web")
        plain = requests.get(f"{lab.url}/login/", allow_redirects=False)
        assert plain.headers["Location"] == "https://grain.lab.example/login/"
        as_the_proxy = {"Host": "grain.lab.example", "X-Forwarded-Proto": "https"}
        secure = requests.get(f"{lab.url}/login/", headers=as_the_proxy, allow_redirects=False)
        assert secure.status_code == 200
        assert "Secure" in secure.headers["Set-Cookie"]
        assert "max-age" in secure.headers["Strict-Transport-Security"]
