"""The pages that every kind of record shares, in a browser."""


def test_a_sample_of_a_lot_is_removed_from_its_form(lab, log_in):
    lot = lab.api("/api/lots/", {"code": "L-1"})
    sample = lab.api("/api/samples/", {"code": "S-1", "lot": lot["id"]})
    page = log_in(lab, "technician")
    page.goto(f"/samples/{sample['id']}/edit/")
    with page.expect_response(lambda answer: answer.request.method == "DELETE") as removal:
        page.get_by_role("button", name="Remove").click()
    # Sent along, the form's fields would act as filters, and a typed password would reach the logs.
    assert (removal.value.status, "?" in removal.value.url) == (204, False)
    assert lab.api("/api/samples/")["count"] == 0
