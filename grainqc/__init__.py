"""GrainQC: the lab record, its pages, its API and its workers. Every process starts by importing this."""

import os
import sys
from importlib import import_module
from pathlib import Path

# Before NumPy or torch: thread pools that spin while they wait slow training many times on shared cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# celery, gunicorn and `python -m` put the working folder first, where a user's analysis.py would shadow ours.
sys.path.insert(0, str(Path(__file__).parents[1]))
import_module("analysis")
del sys.path[0]
