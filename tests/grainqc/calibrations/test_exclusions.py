"""What pages say of an excluded sample."""


def test_an_excluded_slip_is_not_trained_on_and_the_page_says_to_withdraw_it(analyser, technician):
    slip, sound, *_ = analyser.measure(analyser.receive(24))
    values = f"/api/samples/{slip.pk}/values/"
    technician.send(values, [{"analyte": "protein", "value": 41}])
    technician.send("/api/exclusions/", {"sample": slip.pk, "pipeline": "spectra", "reason": "Mistyped"})
    version = analyser.candidate()
    assert not version.report["regression"][0]["usable"]
    for page in map(technician.page, (version.get_absolute_url(), version.run.get_absolute_url())):
        assert "Correct or withdraw the value" in page
        assert '<details class="card" open>' in page

    analyser.activate({"models": [version.pk]})
    assert "trained on this sample" in technician.page(sound.get_absolute_url())
    assert "trained on this sample" not in technician.page(slip.get_absolute_url())
    listed = technician.read(f"/api/models/{version.pk}/training-set/")["results"]
    assert [one["sample"] for one in listed if one["excluded"]] == [slip.pk]
    assert technician.page(f"/models/{version.pk}/training-set/").count("Excluded: validation only") == 1

    technician.send(values, [{"analyte": "protein", "value": None}])
    assert analyser.candidate().report["regression"][0]["usable"]
