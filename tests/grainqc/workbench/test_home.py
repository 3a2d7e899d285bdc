"""What a new lab is told."""

import re
from datetime import timedelta

from django.utils import timezone

from grainqc.samples.models import Sample
from tests.support.deliveries import Deliveries

CHECKLIST = "Get your first result"


def test_a_lab_without_a_scanner_is_led_to_a_certificate(technician, manager):
    deliveries = Deliveries(technician, manager)
    sample = deliveries.test(deliveries.receive("North Farm"))
    page = technician.page("/")
    assert "<s>Type its lab values</s>" in page
    assert "not signed" in page
    deliveries.sign(sample)
    page = technician.page("/")
    assert CHECKLIST not in page
    assert "Accepted" in page


def test_the_checklist_ends_with_a_first_contamination_table(technician, scans, sample):
    capture = scans.add(sample, {"good": 36})
    assert f"/samples/{sample.pk}/kernels/?show=review" in technician.page("/")
    scans.label(capture)
    assert CHECKLIST not in technician.page("/")


def test_the_administrator_is_reminded_of_the_setup_after_a_first_result(administrator, scans, sample):
    scans.label(scans.add(sample, {"good": 36}))
    assert 'href="/labs/1/edit/"' in administrator.page("/")
    administrator.send("/api/labs/1/", {"name": "Malt house"}, "patch")
    page = administrator.page("/")
    assert 'href="/labs/1/edit/"' not in page
    assert "Set your own limits</a>" in page


def test_the_one_lab_can_only_be_edited(administrator):
    form = administrator.page("/labs/1/edit/")
    assert "Remove" not in form
    assert "Archived" not in form
    assert "Remove" in administrator.page("/crops/1/edit/")
    assert administrator.get("/labs/new/").status_code == 404


def test_one_who_may_not_sign_their_own_results_is_shown_the_setting(administrator):
    lab = Deliveries(administrator, administrator)
    sample = lab.test(lab.receive())
    sign = f"/lots/{sample.lot_id}/intake/"
    assert f'href="{sign}"' in administrator.page("/worklist/")
    assert 'href="/labs/1/edit/"' in administrator.page(sign)


def test_the_checklist_does_not_stay_for_ever(technician, sample):
    assert CHECKLIST in technician.page("/")
    Sample.objects.update(created_at=timezone.now() - timedelta(days=31))
    assert CHECKLIST not in technician.page("/")


def test_training_on_one_sample_says_what_to_add(technician, scans, sample, work):
    capture = scans.add(sample, {"good": 12, "halves": 6})
    scans.label(capture)
    run = technician.send("/api/training-runs/", {"pipeline": "kernels"})
    work()
    page = technician.page(f"/training-runs/{run['id']}/")
    assert "can be tested. There is data from 1 (S-1). Scan 2 more, label" in page


def test_a_picture_is_kept_only_while_its_address_means_the_same_file(viewer, scans, sample):
    scans.add(sample)
    address = re.search(r"/extractions/\d+/thumbnail/", viewer.page(sample.get_absolute_url()))[0]
    first = viewer.get(address)
    assert "no-cache" in first["Cache-Control"]
    assert viewer.get(address, headers={"If-None-Match": first["ETag"]}).status_code == 304
    assert viewer.get(address, headers={"If-None-Match": '"before the restore"'}).status_code == 200


def test_a_sections_parts_are_listed_only_while_it_is_open(viewer):
    assert 'href="/schedules/"' not in viewer.page("/samples/")
    assert 'href="/schedules/" aria-current="page"' in viewer.page("/scheduled-runs/")


def test_the_login_page_of_a_lab_without_users_points_to_the_printed_link(client, person):
    assert "There are no users yet" in client.get("/login/").text
    person("viewer")
    assert "There are no users yet" not in client.get("/login/").text
