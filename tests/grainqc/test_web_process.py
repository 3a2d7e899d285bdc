import subprocess
import sys

LOAD_EVERY_PAGE = """
import sys
from grainqc.wsgi import application
from django.urls import get_resolver
get_resolver().check()
print(*{"numba", "sklearn", "torch"} & set(sys.modules))
"""


def test_the_web_process_loads_nothing_that_only_workers_need():
    loaded = subprocess.run(
        [sys.executable, "-c", LOAD_EVERY_PAGE], capture_output=True, text=True, check=True
    )
    assert loaded.stdout.split() == []
