import cv2
import pypdfium2

from grainqc.certificates.services.lots import refresh_worklist
from grainqc.samples.models import Supplier


def test_the_form_registers_a_lot_a_sample_and_a_new_supplier_once(technician):
    for name in ("Młyn Łąka", " młyn  łąka"):
        page = technician.post("/deliveries/new/", {"supplier": name, "tonnes": "24.5"}, follow=True)
    sample = page.context["sample"]
    assert sample.code == f"{sample.lot.received_at:%y%m%d}-02/1"
    assert f"/api/samples/{sample.pk}/qr-label/" in page.text
    assert Supplier.objects.get().lots.count() == 2

    refused = technician.post("/deliveries/new/", {"supplier": "Another", "code": sample.lot.code})
    assert "already in use" in refused.text
    assert Supplier.objects.count() == 1


def test_the_labels_code_opens_the_sample_also_through_the_search_box(lab, administrator, viewer):
    administrator.send("/api/labs/1/", {"site_address": "http://lab-pc:8000/"}, "patch")
    sample = lab.receive("北大荒 " * 40)
    with pypdfium2.PdfDocument(viewer.get(f"/api/samples/{sample.pk}/qr-label/").getvalue()) as label:
        (page,) = label
        scanned = cv2.QRCodeDetector().detectAndDecode(page.render(scale=4).to_numpy())[0]
    assert scanned == f"http://lab-pc:8000/samples/{sample.pk}/"
    assert viewer.get("/search/", {"q": scanned}).url == sample.get_absolute_url()


def test_search_finds_lots_samples_and_certificates(lab, viewer):
    sample = lab.test(lab.receive(code="L-7", vehicle="WX 123"))
    certificate = f"/certificates/{lab.sign(sample)['id']}/"
    for words, url in [("l-7", sample.lot.get_absolute_url()), ("L-7/1", sample.get_absolute_url())]:
        assert viewer.get("/search/", {"q": words}).url == url
    assert viewer.get("/search/", {"q": "c-000001"}).url == certificate
    assert certificate in viewer.page("/search/?q=north")


def test_the_worklist_follows_every_change_and_judges_no_lot_twice(lab, viewer, django_assert_num_queries):
    def stages():
        refresh_worklist(seconds=60)
        return [waiting["stage"] for waiting in viewer.read("/api/worklist/")["results"]]

    sample = lab.receive()
    assert stages() == ["results"]
    lab.test(sample)
    assert stages() == ["signature"]
    with django_assert_num_queries(1):
        refresh_worklist(seconds=60)
    lab.specify({"analyte": "type", "expected": "malting"})
    assert stages() == ["results"]
    lab.enter(sample, type="malting")
    lab.sign(sample)
    assert stages() == []
    lab.reopen(sample)
    assert stages() == ["signature"]
    assert "Reopened" in viewer.page("/worklist/")
    assert sample.lot.code in viewer.page("/worklist/all/?stage=signature&sort=supplier")
