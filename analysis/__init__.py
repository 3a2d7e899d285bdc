"""The science of GrainQC: arrays in, arrays out. Nothing here knows of Django, Celery or a database."""
