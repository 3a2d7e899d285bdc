"""Deliveries of barley, taken through the API from the weighbridge to the certificate."""

import pypdfium2

from grainqc.samples.models import Sample

SOUND_BARLEY = {
    "moisture": 13,
    "protein": 10.5,
    "germinative_capacity": 99,
    "off_odour": "no",
    "live_pests": "no",
}


class Deliveries:
    def __init__(self, technician, manager):
        self.technician, self.manager = technician, manager

    def receive(self, supplier="North Farm", **details):
        """The new lot's sample."""
        made = self.technician.send("/api/deliveries/", {"supplier": supplier, "tonnes": 25, **details})
        return Sample.objects.get(pk=made["sample"])

    def enter(self, sample, *entries, **values):
        typed = [{"analyte": key, "value": value} for key, value in values.items()]
        self.technician.send(f"/api/samples/{sample.pk}/values/", [*entries, *typed])

    def sieve(self, sample, grams=(60, 33, 6, 1)):
        masses = zip(sample.fractions(), grams, strict=True)
        self.enter(sample, *({"analyte": "sieve_mass", "fraction": f.pk, "value": g} for f, g in masses))

    def pick(self, sample, grams, **place):
        """Weigh the defects in 100 g. `grams` is by class name."""
        ids = dict(sample.crop.defect_classes.values_list("name", "id"))
        weighed = {"analyte": "damage_mass", "examined": 100, **place}
        self.enter(sample, *(weighed | {"defect_class": ids[name], "value": g} for name, g in grams.items()))

    def test(self, sample, **values):
        """All that the example specification needs, within its limits unless `values` say otherwise."""
        self.enter(sample, **SOUND_BARLEY | values)
        self.sieve(sample)
        defects = sample.crop.defect_classes.filter(is_sound=False)
        self.pick(sample, {defect.name: 0.1 for defect in defects} | {"ergot": 0})
        return sample

    def specify(self, *limits, specification=1, **details):
        """Give the barley specification these limits instead."""
        version = {"specification": specification, "limits": limits, "effective_from": "2000-01-01"}
        return self.manager.send("/api/specification-versions/", version | details)

    def verdict(self, sample):
        return self.manager.read(f"/api/lots/{sample.lot_id}/verdict/")

    def judged(self, sample):
        """The results that have a limit."""
        return [result for result in self.verdict(sample)["results"] if result["limit_text"]]

    def review(self, sample, scans):
        """Label as a program would, until the verdict needs no more. Returns how many were looked at."""
        truth = {capture.pk: scans.truth(capture) for capture in sample.captures.measured()}
        url, looks = f"/api/samples/{sample.pk}", 0
        while self.verdict(sample)["verdict"] == "review":
            offered = self.technician.read(f"{url}/kernels/", show="review")["results"]
            marks = [
                one | {"defect_class": truth[one["capture"]][one["row"]]} for one in offered if one["needed"]
            ]
            assert marks
            self.technician.send(f"{url}/labels/", marks)
            looks += len(marks)
        return looks

    def sign(self, sample, expect=201, **concession):
        body = {"seen": self.verdict(sample)["stamp"], **concession}
        return self.manager.send(f"/api/lots/{sample.lot_id}/sign/", body, expect=expect)

    def reopen(self, sample, reason="Typing error", **options):
        return self.manager.send(f"/api/lots/{sample.lot_id}/reopen/", {"reason": reason, **options})

    def pages(self, url):
        """The text on each page of a PDF."""
        with pypdfium2.PdfDocument(self.manager.get(url).getvalue()) as document:
            return [" ".join(page.get_textpage().get_text_range().split()) for page in document]
