"""The services of docker-compose.yml without Docker: its own commands, on the loopback address."""

import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import yaml

from tests.support.live import ROOT, LiveLab, free_port, wait_for

# Debian keeps PostgreSQL's server programs off the PATH.
PROGRAMS = [Path(sys.executable).parent, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]


class Stack(LiveLab):
    """Only the addresses differ from the file's: each server has a free port of its own."""

    def __init__(self, home, folder, settings):
        self.running = {}
        self.ports = {name: str(free_port()) for name in ("postgres", "redis", "web")}
        self.url = f"http://127.0.0.1:{self.ports['web']}"
        self.services = self._read_services()
        environment = os.environ | self.services["web"]["environment"] | settings
        packages = os.pathsep.join(filter(None, [str(ROOT), settings.get("PYTHONPATH")]))
        environment |= {"GRAINQC_HOME": str(home), "PYTHONPATH": packages}
        environment["PATH"] = os.pathsep.join([*map(str, PROGRAMS), os.environ["PATH"]])
        super().__init__(home, environment)
        self.folder = folder

    def _read_services(self):
        passwords = {"POSTGRES_PASSWORD": secrets.token_hex(), "REDIS_PASSWORD": secrets.token_hex()}
        text = (ROOT / "docker-compose.yml").read_text()
        text = re.sub(r"\$\{(\w+):\?.*?}", lambda variable: passwords[variable[1]], text).replace("$$", "$")
        text = re.sub(r"@(postgres|redis)/", lambda host: f"@127.0.0.1:{self.ports[host[1]]}/", text)
        text = re.sub(r"(0\.0\.0\.0|127\.0\.0\.1):8000", f"127.0.0.1:{self.ports['web']}", text)
        services = yaml.safe_load(text)["services"]
        services["postgres"]["command"] += ["-h", "127.0.0.1", "-k", ""]
        services["postgres"]["environment"] |= {"PGPORT": self.ports["postgres"], "PGDATA": "database"}
        services["redis"]["command"] += ["--bind", "127.0.0.1", "--port", self.ports["redis"]]
        check = services["redis"]["healthcheck"]["test"]
        check[1] = check[1].replace("redis-cli", f"redis-cli -p {self.ports['redis']}")
        return services

    def _context(self, name):
        user = "nobody" if name == "postgres" and os.geteuid() == 0 else None  # it refuses to run as root
        environment = self.services[name]["environment"] | self.environment
        return {"env": environment, "cwd": self.folder, "user": user, "stdin": subprocess.DEVNULL}

    def create_database(self):
        """What the PostgreSQL image does on its first start."""
        context = self._context("postgres")
        user = context["env"]["POSTGRES_USER"]
        (self.folder / "password").write_text(context["env"]["POSTGRES_PASSWORD"])
        options = ["--auth=scram-sha-256", "--pwfile=password", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run(["initdb", "-U", user, *options], stdout=subprocess.DEVNULL, check=True, **context)
        context |= {"stdin": None, "input": f"CREATE DATABASE {user}".encode()}
        subprocess.run(["postgres", "--single", "postgres"], capture_output=True, check=True, **context)

    def run(self, name):
        """What a service that ends by itself has printed."""
        return subprocess.check_output(self.services[name]["command"], text=True, **self._context(name))

    def start(self, *names):
        for name in names:
            with (self.folder / f"{name}.log").open("a") as log:
                process = subprocess.Popen(
                    self.services[name]["command"],
                    stdout=log,
                    stderr=log,
                    start_new_session=True,
                    **self._context(name),
                )
            self.running.setdefault(name, []).append(process)
        for name in names:
            wait_for(lambda name=name: self.healthy(name))

    def healthy(self, name):
        assert self.running[name][-1].poll() is None, (self.folder / f"{name}.log").read_text()
        kind, *check = self.services[name]["healthcheck"]["test"]
        command = ["sh", "-c", *check] if kind == "CMD-SHELL" else check
        return (
            subprocess.run(command, capture_output=True, check=False, **self._context(name)).returncode == 0
        )

    def stop(self, name):
        """PostgreSQL as its image stops it; the others as in a power cut."""
        for process in self.running.pop(name, []):
            if name == "postgres":
                process.send_signal(signal.SIGINT)
            else:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.wait()

    def logs(self):
        return "".join(f"--- {log.name}\n{log.read_text()}" for log in sorted(self.folder.glob("*.log")))


@contextmanager
def servers(home, **settings):
    """A stack of which only PostgreSQL and Redis run so far."""
    with ExitStack() as ending:
        folder = Path(ending.enter_context(tempfile.TemporaryDirectory(prefix="grainqc-stack-")))
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
        stack = Stack(home, folder, settings)
        for name in stack.services:
            ending.callback(stack.stop, name)
        stack.create_database()
        stack.start("postgres", "redis")
        yield stack


@contextmanager
def compose_up(home, **settings):
    with servers(home, **settings) as stack:
        stack.printed = stack.run("prepare")
        stack.start("web", "analysis", "training", "beat")
        yield stack
