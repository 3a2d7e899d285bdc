from contextlib import ExitStack

from rest_framework.test import APIClient


class Person(APIClient):
    """A logged-in user, on the pages and the API alike."""

    def __init__(self, user):
        super().__init__()
        self.user = user
        self.force_login(user, "django.contrib.auth.backends.ModelBackend")

    def send(self, url, body=None, method="post", expect=(200, 201, 202, 204)):
        """Send JSON, check the status, and return the answer."""
        response = getattr(self, method)(url, body, format="json")
        assert response.status_code in (expect if isinstance(expect, tuple) else (expect,)), response.content
        return response.json() if response.content else None

    def read(self, url, **query):
        response = self.get(url, query or None)
        assert response.status_code == 200, response.content
        return response.json()

    def page(self, url):
        response = self.get(url)
        assert response.status_code == 200, response.content
        return response.text

    def upload(self, paths, /, url="/api/captures/", **fields):
        with ExitStack() as files:
            opened = [files.enter_context(path.open("rb")) for path in paths]
            return self.post(url, {"pipeline": "kernels", "files": opened, **fields})
