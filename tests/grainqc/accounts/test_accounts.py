import re

import pytest
from django.contrib.sessions.models import Session
from django.core.cache import cache
from django.core.management import call_command
from django.test import Client

from grainqc.accounts.models import Token, User
from grainqc.accounts.services import issue_token, setup_key
from grainqc.jobs.models import Job, Task
from grainqc.jobs.services.queueing import enqueue

PASSWORD, NEW_PASSWORD = "barley in the morning", "malt in the evening"


@pytest.fixture
def ann(person):
    return User.objects.create_user("ann", PASSWORD, email="ann@lab.example", role="technician")


def log_in(password=PASSWORD, username="ann", client=None, **request):
    return (client or Client()).post("/login/", {"username": username, "password": password}, **request)


def test_logging_in_leads_on_only_within_the_lab(ann):
    assert log_in(query_params={"next": "/samples/"}).url == "/samples/"
    assert log_in(query_params={"next": "https://elsewhere.example/"}).url == "/"
    assert log_in("wrong").status_code == 200


def test_ten_wrong_passwords_shut_one_account_out_of_one_computer(ann):
    User.objects.create_user("bob", PASSWORD)
    for _ in range(10):
        log_in("wrong")
    assert log_in().status_code == 429
    assert log_in(username="bob").status_code == 302
    assert log_in(REMOTE_ADDR="127.0.0.2").status_code == 302


def test_behind_a_proxy_a_made_up_address_does_not_escape_the_throttle(ann, settings):
    settings.AXES_CLIENT_IP_CALLABLE = "grainqc.accounts.authentication.client_ip_behind_proxy"
    for guess in range(10):
        log_in("wrong", headers={"X-Forwarded-For": f"127.0.1.{guess}, 127.0.0.2"})
    assert log_in(headers={"X-Forwarded-For": "127.0.0.2"}).status_code == 429
    assert log_in(headers={"X-Forwarded-For": "127.0.0.3"}).status_code == 302


def test_the_setup_link_makes_one_administrator(person, client):
    link = f"/setup/{setup_key()}/"
    assert client.get("/setup/guessed/").status_code == 404
    assert (
        "too common"
        in client.post(link, {"username": "eve", "password1": "password", "password2": "password"}).text
    )
    client.post(link, {"username": "eve", "password1": PASSWORD, "password2": PASSWORD})
    assert User.objects.get().is_administrator
    assert client.get("/users/").status_code == 200
    assert Client().get(link).status_code == 404


def test_a_token_is_stored_hashed_and_works_until_its_owner_revokes_it(technician, manager, client):
    token = technician.send("/api/tokens/", {"name": "the balance"})
    bearer = {"Authorization": f"Token {token['key']}"}
    assert token["key"] not in f"{list(Token.objects.values())} {technician.read('/api/tokens/')}"
    assert client.get("/api/samples/", headers=bearer).status_code == 200
    manager.send(f"/api/tokens/{token['id']}/", method="delete", expect=404)
    technician.send(f"/api/tokens/{token['id']}/", method="delete")
    assert client.get("/api/samples/", headers=bearer).status_code == 401


def test_a_changed_password_is_confirmed_and_works(ann, client):
    log_in(client=client)
    form = {"old_password": PASSWORD, "new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD}
    assert "Your password has been changed." in client.post("/account/password/", form, follow=True).text
    assert log_in(NEW_PASSWORD).status_code == 302


def test_a_form_without_its_token_says_what_to_do(ann):
    refused = log_in(client=Client(enforce_csrf_checks=True))
    assert refused.status_code == 403
    assert "That form has expired" in refused.text


def test_a_removed_user_loses_session_token_and_password(ann, administrator, client):
    log_in(client=(browser := Client()))
    bearer = {"Authorization": f"Token {browser.post('/api/tokens/').json()['key']}"}
    administrator.send(f"/api/users/{ann.pk}/", method="delete")
    assert browser.get("/").status_code == 302
    assert client.get("/api/samples/", headers=bearer).status_code == 401
    assert log_in().status_code == 200


def test_only_an_administrator_manages_users(ann, manager, administrator):
    manager.send(f"/api/users/{manager.user.pk}/", {"role": "administrator"}, "patch", expect=403)
    assert manager.get("/users/").status_code == 403
    administrator.send(f"/api/users/{ann.pk}/", {"password": "12345678"}, "patch", expect=400)
    assert "password" not in administrator.send(f"/api/users/{ann.pk}/", {"password": NEW_PASSWORD}, "patch")
    assert log_in(NEW_PASSWORD).status_code == 302


def test_the_last_administrator_stays(ann, administrator):
    myself = f"/api/users/{administrator.user.pk}/"
    administrator.send(myself, method="delete", expect=409)
    administrator.send(myself, {"role": "viewer"}, "patch", expect=409)
    administrator.send(f"/api/users/{ann.pk}/", {"role": "administrator"}, "patch")
    assert administrator.send(myself, {"role": "viewer"}, "patch")["role"] == "viewer"


def test_a_forgotten_password_is_replaced_through_a_link_that_works_once(
    ann, client, mailbox, work, settings
):
    cache.clear()
    settings.SITE_URL = "https://grain.lab.example"
    log_in(client=(elsewhere := Client()))
    issue_token(ann)
    addresses = ["ANN@lab.example", "ann@lab.example", "nobody@lab.example"]
    assert len({client.post("/password/", {"email": address}).url for address in addresses}) == 1
    work()
    (message,) = mailbox.messages
    link = re.search(r"https://grain\.lab\.example(\S+)", message.get_content())[1]
    client.post(client.get(link).url, {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD})
    assert (log_in().status_code, log_in(NEW_PASSWORD).status_code) == (200, 302)
    assert elsewhere.get("/").status_code == 302
    assert not ann.tokens.exists()
    assert "has been used" in Client().get(link).text


def test_without_a_mail_server_the_page_says_whom_to_ask(db, client):
    assert "An administrator can give you a new password" in client.get("/password/").text


@pytest.mark.parametrize("removed_by", ["this release", "0.1.0"])
def test_a_restored_user_gets_no_old_login_or_token_back(ann, administrator, removed_by):
    log_in(client=(browser := Client()))
    issue_token(ann)
    if removed_by == "0.1.0":
        User.objects.filter(pk=ann.pk).update(archived=True)
    else:
        administrator.send(f"/api/users/{ann.pk}/", method="delete")
    administrator.send(f"/api/users/{ann.pk}/", {"archived": False}, "patch")
    assert browser.get("/").status_code == 302
    assert not ann.tokens.exists()
    assert log_in().status_code == 302


@pytest.mark.parametrize("way", ["page", "api", "command"])
def test_a_new_password_is_in_the_history_and_ends_tokens_and_a_lockout(
    person, administrator, monkeypatch, way
):
    ann = person("viewer", "Ann").user
    issue_token(ann)
    for _ in range(10):
        log_in("wrong")
    if way == "page":
        form = {"username": "Ann", "role": "viewer", "new_password": NEW_PASSWORD}
        administrator.post(f"/users/{ann.pk}/edit/", form)
    elif way == "api":
        administrator.send(f"/api/users/{ann.pk}/", {"password": NEW_PASSWORD}, "patch")
    else:
        monkeypatch.setattr("getpass.getpass", lambda **_: NEW_PASSWORD)
        call_command("changepassword", "Ann")
    assert log_in(NEW_PASSWORD).status_code == 302
    assert not ann.tokens.exists()
    latest = administrator.read(f"/api/users/{ann.pk}/history/")["results"][0]
    assert [difference["field"] for difference in latest["differences"]] == ["Password set"]


def test_an_administrator_sees_and_revokes_the_tokens_of_others(ann, manager, administrator):
    token = issue_token(ann, "the balance")[0]
    assert "the balance" in administrator.page(f"/users/{ann.pk}/")
    assert administrator.read("/api/tokens/")["results"] == []
    assert manager.read("/api/tokens/", user=ann.pk)["results"] == []
    assert [found["id"] for found in administrator.read("/api/tokens/", user=ann.pk)["results"]] == [token.pk]
    administrator.send(f"/api/tokens/{token.pk}/", method="delete")
    assert not ann.tokens.exists()


def test_reloading_after_creating_a_token_makes_no_other(viewer):
    page = viewer.post("/account/", {"name": "the balance"}, follow=True)
    assert page.redirect_chain == [("/account/", 302)]
    assert Token.hash_key(re.search(r"<code>(\w+)", page.text)[1]) == Token.objects.get().digest
    assert "<code>" not in viewer.page("/account/")


def test_a_new_key_is_stored_nowhere_and_shown_only_to_its_owner(viewer, manager, settings):
    form = {"name": "the balance", "csrfmiddlewaretoken": "of one page"}
    cookies = viewer.post("/account/", form).cookies
    stored = [str(session.get_decoded()) for session in Session.objects.all()]
    receipts = [path.read_text() for path in (settings.HOME / "tmp").glob("sent-*")]
    assert "/account/" in receipts
    assert cookies["issued_key"]["httponly"]
    manager.cookies["issued_key"] = cookies["issued_key"].value  # the next person at this browser
    assert "<code>" not in manager.page("/account/")
    key = re.search(r"<code>(\w+)", viewer.page("/account/"))[1]
    assert key not in "".join(stored + receipts)


def test_a_technician_cancels_no_run_of_a_manager_or_a_schedule(technician, manager):
    for by, expected in ((manager.user, 403), (None, 403), (technician.user, 200)):
        job = enqueue(Task.TRAIN, 1, "Training", by, Job.Queue.TRAINING)
        cancel = f"/api/jobs/{job.pk}/cancel/"
        assert (cancel in technician.page(job.get_absolute_url())) == (expected == 200)
        technician.send(cancel, expect=expected)
        manager.send(cancel, expect=409 if expected == 200 else 200)


def test_an_ended_login_leads_a_browser_to_the_login_page_and_back(db, client):
    browser = {"Accept": "text/html,application/xhtml+xml,*/*;q=0.8", "Referer": "/imports/1/"}
    pdf = "/api/certificates/1/pdf/"
    assert client.get(pdf, headers=browser).url == f"/login/?next={pdf}"
    assert client.post("/imports/1/act/", headers=browser).url == "/login/?next=/imports/1/"
    assert client.get(pdf).status_code == 401
