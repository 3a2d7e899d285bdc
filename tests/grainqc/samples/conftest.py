import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from grainqc.samples.models import Analyte, LabValue, Sample
from grainqc.samples.selectors import lab_values_of, reference_value


class Sheets:
    """A technician who imports through the API."""

    def __init__(self, person):
        self.person = person

    def upload(self, content, name="lab.csv"):
        content = content.encode() if isinstance(content, str) else content
        return self.person.post("/api/imports/", {"file": SimpleUploadedFile(name, content)})

    def preview(self, content, name="lab.csv"):
        response = self.upload(content, name)
        assert response.status_code == 201, response.content
        return response.json()

    def errors(self, content):
        return [
            tuple(map(e.get, ("row", "column", "message")))
            for e in self.preview(content)["preview"]["errors"]
        ]

    def correct(self, sheet, *columns, **rest):
        return self.person.send(f"/api/imports/{sheet['id']}/", {"columns": columns, **rest}, "patch")

    def do(self, action, sheet, expect=200, **body):
        return self.person.send(f"/api/imports/{sheet['id']}/{action}/", body, expect=expect)

    def load(self, content, name="lab.csv"):
        return self.do("commit", self.preview(content, name))


@pytest.fixture
def sheets(technician):
    return Sheets(technician)


@pytest.fixture
def stored(db):
    """Every value, under a name such as "S-1 protein 2" or "S-1 sieve_mass pan 1"."""

    def stored():
        return {
            " ".join(
                str(part)
                for part in (v.sample, v.analyte.key, v.fraction, v.defect_class, v.replicate)
                if part
            ): (v.value if v.number is None else float(v.number))
            for v in LabValue.objects.select_related("sample", "analyte", "fraction", "defect_class")
        }

    return stored


@pytest.fixture
def reference(db):
    def reference(code, key):
        sample = Sample.objects.get(code=code)
        return reference_value(sample, Analyte.objects.get(key=key), lab_values_of(sample))

    return reference


@pytest.fixture
def enter(technician):
    """Type values through the API: `enter(sample, moisture=12)`, or with whole entries."""

    def enter(sample, *entries, expect=200, **values):
        entries = [*entries, *({"analyte": key, "value": value} for key, value in values.items())]
        answer = technician.send(f"/api/samples/{sample.pk}/values/", entries, expect=expect)
        return answer if expect == 200 else answer["detail"]

    return enter
