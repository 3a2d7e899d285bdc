"""Settings for `gunicorn --config python:grainqc.gunicorn`. Its command line overrides them."""

import os

wsgi_app = "grainqc.wsgi"
workers = int(os.environ.get("WEB_CONCURRENCY") or 2)
# With threads, an upload that takes an hour neither blocks the pages nor counts as a worker that hangs.
worker_class = "gthread"
threads = 8
timeout = 120
keepalive = 75  # longer than clients and proxies keep a connection, or it closes just as they reuse it
control_socket_disable = True  # nothing uses it
