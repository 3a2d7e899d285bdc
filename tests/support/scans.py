"""Small simulated scans, taken through the API, with the truth about each kernel."""

from itertools import count
from math import sqrt

from analysis.simulate.barley import simulate_scan
from grainqc.captures.models import Capture
from grainqc.captures.selectors import measurements_of
from grainqc.jobs.services.worker import run_queued_jobs


class Scans:
    def __init__(self, technician, class_ids, folder):
        self.technician, self.class_ids, self.folder = technician, class_ids, folder
        self.seeds, self.simulated = count(), {}

    def file(self, counts=None, dpi=200):
        counts = counts or {"good": 12}
        side_mm, seed = sqrt(90 * sum(counts.values())) + 15, next(self.seeds)
        path = self.folder / f"scan-{seed}.png"
        self.simulated[path.name] = simulate_scan(
            counts, dpi=dpi, size_mm=(side_mm, side_mm), touching=0, seed=seed
        )
        self.simulated[path.name].save(path)
        return path

    def add(self, sample, counts=None, resolution=200, **fields):
        """Upload and measure a scan."""
        response = self.technician.upload([self.file(counts, resolution)], sample=sample.pk, **fields)
        assert response.status_code == 201, response.content
        run_queued_jobs()
        return Capture.objects.get(pk=response.json()["id"])

    def truth(self, capture):
        """The class id of each row."""
        simulated = self.simulated[capture.name]
        x, y = measurements_of(capture.extraction).positions.T
        return [self.class_ids[simulated.classes[number - 1]] for number in simulated.mask[y, x]]

    def label(self, capture, rows=None):
        """Give rows their true labels: all of them, unless told which."""
        marks = [
            {"extraction": capture.extraction_id, "row": row, "defect_class": class_id}
            for row, class_id in enumerate(self.truth(capture))
            if rows is None or row in rows
        ]
        return self.technician.send(f"/api/samples/{capture.sample_id}/labels/", marks)
