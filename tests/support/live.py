"""A lab in processes of its own, as `grainqc serve` runs it, on the database and broker under test."""

import json
import os
import re
import socket
import sqlite3
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

import psutil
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


def wait_for(found, seconds=120, every_s=0.1):
    """The first true value of `found()`."""
    deadline = time.monotonic() + seconds
    while not (value := found()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(every_s)
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def embedded_environment(home):
    """SQLite for the database and the broker, whatever the other tests are run on."""
    inherited = {
        name: value for name, value in os.environ.items() if name not in ("DATABASE_URL", "REDIS_URL")
    }
    return inherited | {"GRAINQC_HOME": str(home)}


class LiveLab:
    def __init__(self, home, environment):
        self.home, self.environment, self.tokens = home, environment, {}
        self.folder = None  # in which commands are given
        self.program = [sys.executable, ROOT / "manage.py"]

    def command(self, *words):
        command = [*self.program, *words]
        return subprocess.run(
            command, env=self.environment, cwd=self.folder, capture_output=True, encoding="utf-8", check=False
        )

    def succeed(self, *words):
        """What a command that must not fail has printed."""
        ended = self.command(*words)
        assert ended.returncode == 0, ended.stderr
        return ended.stdout

    def rows(self, query):
        url = self.environment.get("DATABASE_URL")
        with closing(psycopg.connect(url) if url else sqlite3.connect(self.home / "lab.sqlite3")) as database:
            return database.execute(query).fetchall()

    @contextmanager
    def serving(self, command="serve"):
        log = self.home / f"{uuid.uuid4().hex}.log"
        with log.open("w") as output:
            words = [*self.program, command, "--port", "0"]
            self.process = subprocess.Popen(
                words, env=self.environment, cwd=self.folder, stdout=output, stderr=output
            )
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
        added = self.succeed("shell", "--no-imports", "-c", ADD_USERS)
        self.tokens = dict(line.split() for line in added.splitlines())

    def use_demo_users(self):
        self.tokens = {role: self.succeed("token", role).strip() for role in ("technician", "administrator")}

    def fetch(self, path, body=None, *, role="technician", method=None, multipart=False):
        """GET, or POST if there is a body. Returns the answer's bytes, and fails on a refusal."""
        headers = {"Authorization": f"Token {self.tokens[role]}"}
        headers["Content-Type"] = MULTIPART_CONTENT if multipart else "application/json"
        if body is not None and not isinstance(body, bytes):
            body = encode_multipart(BOUNDARY, body) if multipart else json.dumps(body).encode()
        request = Request(self.url + path, body, headers, method=method)
        try:
            with build_opener(ProxyHandler({})).open(request, timeout=300) as answer:
                return answer.read()
        except HTTPError as error:
            raise AssertionError(f"{path}: {error.code} {error.read().decode()}") from error

    def api(self, *args, **kwargs):
        return json.loads(self.fetch(*args, **kwargs) or "null")

    def upload(self, path, sample, pipeline="kernels", **fields):
        """The new capture's path."""
        with path.open("rb") as file:
            fields |= {"sample": sample, "pipeline": pipeline, "files": file}
            return f"/api/captures/{self.api('/api/captures/', fields, multipart=True)['id']}/"

    def add_trays(self, scan_of):
        """Measure sorted trays of barley, enough to train on. `scan_of(class name)` makes a new file."""
        crop = self.api("/api/crops/?search=Barley")["results"][0]["id"]
        classes = {
            found["name"]: found["id"] for found in self.api(f"/api/defect-classes/?crop={crop}")["results"]
        }
        for number, kind in enumerate(["good", "halves"] * 4):
            sample = self.api("/api/samples/", {"code": f"tray-{number}"})["id"]
            assert (
                self.finished(self.upload(scan_of(kind), sample, tray_class=classes[kind]))["status"]
                == "done"
            )

    def activate_model(self, scan_of):
        """Train a kernel model on such trays, and put it to use."""
        self.add_trays(scan_of)
        (model,) = self.finished(self.start_training())["models"]
        self.api(f"/api/models/{model}/activate/", {}, role="manager")

    def start_training(self):
        """The run's path."""
        run = self.api("/api/training-runs/", {"pipeline": "kernels", "recipes": ["pca-mlp"]})
        return f"/api/training-runs/{run['id']}/"

    def workers(self, role):
        """The living processes that the status page lists in this role."""
        listed = [found["pid"] for found in self.api("/api/status/")["processes"] if found["role"] == role]
        return [psutil.Process(pid) for pid in listed if is_alive(pid)]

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
    folder.mkdir(exist_ok=True)
    port = free_port()
    command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as server:
        try:
            yield f"redis://127.0.0.1:{port}/0"
        finally:
            server.terminate()
