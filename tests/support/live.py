"""A lab in processes of its own, as `grainqc serve` runs it, on the database and broker under test."""

import json
import os
import re
import socket
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import psycopg
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

ROOT = Path(__file__).parents[2]
PASSWORD = "a-long-test-password"
ADD_USERS = f"""
from django.contrib.auth.hashers import make_password
from grainqc.accounts.models import User
from grainqc.accounts.services import issue_token
password = make_password("{PASSWORD}")
for role in ("viewer", "technician", "manager"):
    print(role, issue_token(User.objects.create(username=role, role=role, password=password))[1])
"""


def wait_for(found, seconds=120):
    """The first true value of `found()`."""
    deadline = time.monotonic() + seconds
    while not (value := found()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.1)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class LiveLab:
    def __init__(self, home, environment):
        self.home, self.environment, self.tokens = home, environment, {}

    def command(self, *words):
        command = [sys.executable, ROOT / "manage.py", *words]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=False)

    @contextmanager
    def serving(self, command="serve"):
        log = self.home / f"{uuid.uuid4().hex}.log"
        with log.open("w") as output:
            words = [sys.executable, ROOT / "manage.py", command, "--port", "0"]
            self.process = subprocess.Popen(words, env=self.environment, stdout=output, stderr=output)
        try:
            wait_for(lambda: "Ctrl-C" in log.read_text() or self.process.poll() is not None, 400)
            self.printed = log.read_text()
            assert self.process.poll() is None, self.printed
            self.url = re.search(r"GrainQC is at (\S+)", self.printed)[1]
            yield self
        finally:
            self.process.terminate()
            self.process.wait()
            print(log.read_text())

    def add_users(self):
        added = self.command("shell", "--no-imports", "-c", ADD_USERS)
        assert added.returncode == 0, added.stderr
        self.tokens = dict(line.split() for line in added.stdout.splitlines())

    def fetch(self, path, body=None, *, role="technician", method=None, multipart=False):
        """GET, or POST if there is a body. Returns the answer's bytes, and fails on a refusal."""
        headers = {"Authorization": f"Token {self.tokens[role]}"}
        headers["Content-Type"] = MULTIPART_CONTENT if multipart else "application/json"
        if body is not None:
            body = encode_multipart(BOUNDARY, body) if multipart else json.dumps(body).encode()
        request = Request(self.url + path, body, headers, method=method)
        try:
            with build_opener(ProxyHandler({})).open(request) as answer:
                return answer.read()
        except HTTPError as error:
            raise AssertionError(f"{path}: {error.code} {error.read().decode()}") from error

    def api(self, *args, **kwargs):
        return json.loads(self.fetch(*args, **kwargs) or "null")

    def finished(self, path):
        """The capture, training run or job at `path`, once its work has ended."""
        return wait_for(lambda: (found := self.api(path))["status"] in ("done", "failed") and found)


@contextmanager
def live_lab(home):
    """An empty lab that is not yet serving. It shares no database and no broker with any other test."""
    with ExitStack() as parts:
        environment = {**os.environ, "GRAINQC_HOME": str(home)}
        if url := os.environ.get("DATABASE_URL"):
            environment["DATABASE_URL"] = parts.enter_context(_own_database(url))
        if os.environ.get("REDIS_URL"):
            environment["REDIS_URL"] = parts.enter_context(_own_redis(home))
        yield LiveLab(home, environment)


@contextmanager
def _own_database(url):
    name = f"test_live_{uuid.uuid4().hex}"
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        try:
            yield urlsplit(url)._replace(path=f"/{name}").geturl()
        finally:
            server.execute(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def _own_redis(folder):
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.terminate()
