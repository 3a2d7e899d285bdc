import pytest


@pytest.fixture
def shares(technician):
    """`shares(sample)["halves"]` is that class's share: of the whole sample and by count, by default."""

    def read(sample, by="count", part="Whole sample"):
        cells = technician.read(f"/api/samples/{sample.pk}/contamination/")["cells"]
        return {cell["name"]: cell["share"] for cell in cells if (cell["by"], cell["part"]) == (by, part)}

    return read


@pytest.fixture
def activate_new_model(technician, manager, scans, new_sample, work):
    """Trains on simulated good, halves and ergot at 200 dpi, activates the model and returns its id."""
    for number in range(3):
        scans.label(scans.add(new_sample(f"reference-{number}"), {"good": 25, "halves": 12, "ergot": 8}))

    def train(**wanted):
        run = technician.send("/api/training-runs/", {"pipeline": "kernels", **wanted})
        work()
        (model,) = technician.read(f"/api/training-runs/{run['id']}/")["models"]
        manager.send(f"/api/models/{model}/activate/")
        work()
        return model

    return train
