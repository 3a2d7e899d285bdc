import os
from datetime import timedelta

import pytest
from django.utils import timezone

from grainqc.arrivals.models import Arrival, WatchedFolder
from grainqc.arrivals.services.watching import FolderWatch
from grainqc.captures.models import Capture, Instrument
from grainqc.common.records import save_record


class Bench:
    """A scanner's real folder, watched by a clock that the test moves."""

    def __init__(self, path, scans, monkeypatch):
        self.path, self.scans, self.started, self.now_s = path, scans, timezone.now(), 0
        monkeypatch.setattr(timezone, "now", lambda: self.started + timedelta(seconds=self.now_s))
        path.mkdir()
        self.instrument = Instrument.objects.get(pipeline="kernels")
        self.folder = save_record(WatchedFolder(name="Flatbed", path=str(path), instrument=self.instrument))
        self.picture, self.count = scans.file().read_bytes(), 0
        self.restart()

    def restart(self):
        self.watch = FolderWatch(WatchedFolder.objects.get(pk=self.folder.pk))
        self.wait(1)

    def wait(self, seconds=4, watched=True):
        """Let time pass, with a look at the folder in each of the last four seconds."""
        looks = min(seconds, 4) if watched else 0
        self.now_s += seconds - looks
        for _look in range(looks):
            self.now_s += 1
            self.watch.poll(self.now_s)

    def write(self, name, content=None, age_s=0):
        """Save a file with the time of a clock that is `age_s` slow. By default it is a new scan."""
        self.count += 1
        path = self.path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(self.picture + str(self.count).encode() if content is None else content)
        os.utime(path, (moment := timezone.now().timestamp() + 0.5 - age_s, moment))

    def scan(self, name, **options):
        """Save a scan, wait, and return its sample and fraction, or else why it waits in the inbox."""
        self.write(name, **options)
        self.wait()
        return self.fate(name)

    def fate(self, name):
        arrival = Arrival.objects.filter(name=f"{self.path.name}/{name}").first()
        if arrival.status != "placed":
            assert not Capture.objects.filter(pk__in=arrival.captures.all(), archived=False)
            return f"{arrival.status}: {arrival.reason}"
        capture = arrival.captures.get(archived=False)
        return f"{capture.sample} {capture.fraction or ''}".strip()

    def open(self, person, sample, **options):
        person.send("/api/benches/open/", {"sample": sample.pk, "instrument": self.instrument.pk, **options})
        self.wait(1)


@pytest.fixture
def bench(tmp_path, scans, monkeypatch):
    return Bench(tmp_path / "out", scans, monkeypatch)
