"""GrainQC: the lab record, its pages, its API and its workers."""

# Celery puts the working folder first on sys.path, where a user's own analysis.py would shadow ours.
import analysis  # noqa: F401
