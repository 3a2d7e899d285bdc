"""No input gives a server error. The labs are copies of the demo, with no workers."""

import json
import os
import random
import re
import subprocess
import sys
from collections import Counter
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import parse_qs, urljoin, urlsplit

import pytest
import requests

from tests.support.routes import all_routes
from tests.support.stack import servers

pytestmark = pytest.mark.slow
DEPTH = int(os.environ.get("FUZZ_DEPTH", 1))  # values tried in each field; 21 tries them all
TEXTS = ["", "-1", "0", "9" * 30, "1e308", "nan", "²", "a\0b", "x" * 3000, "0001-01-01", "9999-12-31", "__"]
VALUES = [*TEXTS, None, True, -1, 10**30, 1e308, "\ud800", [], [[None]], {"a": {"\0": 1}}]
ENDS_THE_SESSION = ("/logout/", "/users/", "/tokens/", "/account/password/")


@pytest.fixture(scope="module", params=[{}, {"DATABASE_URL": ""}], ids=["postgresql", "sqlite"])
def lab(request, demo, tmp_path_factory):
    with servers(tmp_path_factory.mktemp("fuzzed"), **request.param) as lab:
        lab.succeed("restore", demo.home / "demo.backup")
        lab.tokens = demo.tokens
        lab.start("web")
        yield lab


class Administrator(requests.Session):
    def __init__(self, lab, password):
        super().__init__()
        self.lab, self.errors, self.chance = lab, [], random.Random(lab.environment["DATABASE_URL"] == "")
        self.statuses = Counter()
        self.ask("GET", "/login/")
        self.ask("POST", "/login/", data={"username": "administrator", "password": password})

    def ask(self, method, path, **content):
        headers = {"X-CSRFToken": self.cookies.get("csrftoken")}
        answer = self.request(method, self.lab.url + path, headers=headers, allow_redirects=False, **content)
        self.statuses[answer.status_code] += 1
        if answer.status_code >= 500:
            self.errors.append(f"{method} {path} {content!r:.300}")
        return answer

    def vary(self, method, path, way, sound, names, values):
        """One field at a time, so that the others carry the request past the first checks."""
        for name in names:
            for value in self.chance.sample(values, min(DEPTH, len(values))):
                self.ask(method, path, **{way: sound | {name: value}})


@pytest.fixture
def user(lab, demo):
    with Administrator(lab, (demo.home / "demo-password").read_text()) as user:
        yield user
        assert user.ask("GET", "/").status_code == 200, "the session ended early"
    print(user.statuses, lab.logs())


class Page(HTMLParser):
    """Its forms as (method, action, fields), and the parameters of its links to itself."""

    def __init__(self, path, html):
        super().__init__()
        self.path, self.forms, self.parameters = path, [], set()
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "form":
            self.forms.append(
                (given.get("method", "get").upper(), urljoin(self.path, given.get("action")), {})
            )
        elif tag == "a" and (link := urlsplit(urljoin(self.path, given.get("href")))).path == self.path:
            self.parameters |= set(parse_qs(link.query))
        elif tag in ("input", "select", "textarea") and self.forms and "name" in given:
            self.field = given["name"]
            if given.get("type") not in ("checkbox", "radio") or "checked" in given:
                self.forms[-1][2][self.field] = given.get("value") or ("1" if "required" in given else "")
        elif tag == "option" and self.forms and "selected" in given:
            self.forms[-1][2][self.field] = given.get("value")


def test_awkward_values_in_each_page_s_forms_and_links(user):
    tried = set()
    for route in all_routes():
        if route.pattern.startswith("api/"):
            continue
        for pk in (0, 10**30):
            user.ask("GET", route.url(pk))
        page = Page(path := route.url(1), user.ask("GET", path).text)
        for method, action, fields in [*page.forms, ("GET", path, dict.fromkeys(sorted(page.parameters)))]:
            if (key := (method, action, *fields)) not in tried and not action.startswith(ENDS_THE_SESSION):
                tried.add(key)
                names = sorted(fields.keys() - {"csrfmiddlewaretoken"})[:25]
                user.vary(
                    method,
                    urlsplit(action).path,
                    "params" if method == "GET" else "data",
                    fields,
                    names,
                    TEXTS,
                )
    assert len(tried) > 50
    assert not user.errors, "\n".join(user.errors)


def test_awkward_values_in_each_field_of_real_records(user):
    schema = user.ask("GET", "/api/schema/", params={"format": "json"}).json()
    for template, operations in schema["paths"].items():
        path = re.sub(r"{\w+}", "1", template)
        if any(part in path for part in ENDS_THE_SESSION):
            continue
        user.ask("GET", re.sub(r"{\w+}", "9" * 30, template))
        names = [
            given["name"]
            for given in operations.get("get", {}).get("parameters", [])
            if given["in"] == "query"
        ]
        user.vary("GET", path, "params", {}, names, TEXTS)
        for method in sorted(operations.keys() & {"post", "patch"}):
            for body in user.chance.sample(VALUES, DEPTH):
                user.ask(method, path, json=body)
            content = json.dumps(
                operations[method].get("requestBody", {}).get("content", {}).get("application/json")
            )
            for kind in re.findall(r'"#/components/schemas/(\w+)"', content):
                names = list(schema["components"]["schemas"][kind].get("properties", {}))
                user.vary(
                    method, path, "json", {} if method == "patch" else first_record(user, path), names, VALUES
                )
    assert not user.errors, "\n".join(user.errors)


def first_record(user, path):
    listed = user.ask("GET", path, params={"page_size": 1})
    record = (
        listed.json()["results"][0]
        if listed.content.startswith(b'{"count":') and listed.json()["count"]
        else {}
    )
    return {name: f"{value}x" if name in ("code", "key", "name") else value for name, value in record.items()}


def test_schemathesis_finds_no_server_error(lab):
    options = {
        "--header": f"Authorization: Token {lab.tokens['administrator']}",
        "--checks": "not_a_server_error",
        "--phases": "fuzzing",
        "--max-examples": 8 * DEPTH,
        "--seed": 1,
        "--suppress-health-check": "all",
        "--max-redirects": 0,
        "--exclude-operation-id": "tokens_destroy",  # it would revoke its own
    }
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{lab.url}/api/schema/", "--no-shrink"]
    command += [str(word) for option in options.items() for word in option]
    ended = subprocess.run(command, cwd=lab.home, capture_output=True, text=True, check=False)
    print(lab.logs())
    assert ended.returncode == 0, ended.stdout
    assert lab.api("/api/users/", role="administrator")["count"], "its token ended early"
