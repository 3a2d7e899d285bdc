import re

import pytest
from django.core.cache import cache
from django.test import Client

from grainqc.accounts.models import Token, User
from grainqc.accounts.services import setup_key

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
    addresses = ["ANN@lab.example", "ann@lab.example", "nobody@lab.example"]
    assert len({client.post("/password/", {"email": address}).url for address in addresses}) == 1
    work()
    (message,) = mailbox.messages
    link = re.search(r"https://grain\.lab\.example(\S+)", message.get_content())[1]
    client.post(client.get(link).url, {"new_password1": NEW_PASSWORD, "new_password2": NEW_PASSWORD})
    assert (log_in().status_code, log_in(NEW_PASSWORD).status_code) == (200, 302)
    assert elsewhere.get("/").status_code == 302
    assert "has been used" in Client().get(link).text


def test_without_a_mail_server_the_page_says_whom_to_ask(db, client):
    assert "An administrator can give you a new password" in client.get("/password/").text
