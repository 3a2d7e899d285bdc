"""Remove what nothing refers to: stored files, old jobs with their unsent e-mails, and old logins."""

import json
import os
import time
from contextlib import suppress
from datetime import timedelta

from axes.models import AccessAttempt, AccessFailureLog, AccessLog
from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.db.models import ForeignObjectRel
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _

from grainqc.backups.selectors import database_identity, mentioned_hashes, snapshot
from grainqc.backups.services.drafts import clear_abandoned_drafts
from grainqc.calibrations.services.registry import notify_managers
from grainqc.common.bulk import batches
from grainqc.common.damage import damage_note
from grainqc.common.storage import is_stored, set_aside_path, stored_hashes, unchecked_path
from grainqc.jobs.disk import DAY_S, disk_space, record_disk_space
from grainqc.jobs.models import Job, Letter, Task
from grainqc.samples.models import Lab

DATABASE_NOTE = "database.json"  # which database uses the file store, and since when
SET_ASIDE_AFTER_S = DAY_S  # a file is stored before the row that names it
DELETE_AFTER_S = 7 * DAY_S
JOBS_KEPT, LOGINS_KEPT = timedelta(days=30), timedelta(days=90)


def keep_house() -> None:
    """Remove abandoned drafts. Once a day, also warn of a filling disk and remove what is unused."""
    sweepable_since()
    if record_disk_space():
        if problem := disk_space().problem:
            notify_managers(_("The GrainQC disk is filling up"), problem, reverse("status"))
        delete_old_logins()
        delete_old_jobs()
        remove_unused_files()
    clear_abandoned_drafts()  # last, since a network drive may hang


def remove_unused_files() -> None:
    """Set aside the stored files that no row mentions, and delete those that were set aside a week ago."""
    loader = MigrationLoader(connection, replace_migrations=False)
    if set(loader.applied_migrations) != set(loader.graph.nodes):
        return  # the database may have tables that this release does not know
    since, now = sweepable_since(), time.time()
    with snapshot():
        mentioned = mentioned_hashes(apps.get_models(include_auto_created=True))
    (folder := set_aside_path("")).mkdir(exist_ok=True)
    for aside in list(folder.iterdir()):
        with suppress(OSError):  # it has just been brought back
            if aside.name in mentioned:
                is_stored(aside.name)
            elif aside.stat().st_mtime < now - DELETE_AFTER_S:
                aside.unlink()
    for sha256 in stored_hashes() - mentioned:
        with suppress(OSError):  # on Windows, it may be open
            if since <= (path := unchecked_path(sha256)).stat().st_mtime < now - SET_ASIDE_AFTER_S:
                os.utime(path)  # first, so that its week starts now even if this process is killed
                path.replace(set_aside_path(sha256))
                damage_note(sha256).unlink(missing_ok=True)


def sweepable_since() -> float:
    """Return since when this database has used the file store. Older files are never removed.

    With a wrong DATABASE_URL, or a new database in an old GRAINQC_HOME, all files would look unused.
    """
    note, identity = settings.HOME / DATABASE_NOTE, database_identity()
    if not note.exists():
        since = Lab.current().created_at.timestamp()
    else:
        with suppress(ValueError):
            if (noted := json.loads(note.read_bytes())).get("identity") == identity:
                return noted["since"]
        since = time.time()
    note.write_text(json.dumps({"identity": identity, "since": since}))
    return since


def exempt_present_files() -> None:
    """Make `sweepable_since` start again, as after a change of database."""
    (settings.HOME / DATABASE_NOTE).write_text("{}")


def delete_old_jobs() -> None:
    """Delete the jobs that ended long ago and that no record or other job refers to."""
    old = Job.objects.filter(finished_at__lt=timezone.now() - JOBS_KEPT).exclude(status__in=Job.UNFINISHED)
    for link in Job._meta.get_fields(include_hidden=True):
        if isinstance(link, ForeignObjectRel):
            referring = link.field.model._base_manager.exclude(**{link.field.name: None})
            old = old.exclude(pk__in=referring.values(link.field.name))
    about_jobs = Job.objects.filter(task__in=[t for t in Task if t.subject_model == Job._meta.label])
    old = old.exclude(pk__in=about_jobs.values("subject_id"))
    for ids in batches(old.values_list("pk", flat=True)):
        with transaction.atomic():
            # Check again under a lock: someone may have pressed "Try again".
            still_old = Job.objects.filter(pk__in=ids).exclude(status__in=Job.UNFINISHED)
            jobs = Job.objects.filter(pk__in=list(still_old.select_for_update().values_list("pk", flat=True)))
            Letter.objects.filter(pk__in=jobs.filter(task=Task.MAIL).values("subject_id")).delete()
            jobs.delete()


def delete_old_logins() -> None:
    Session.objects.filter(expire_date__lt=timezone.now()).delete()
    for model in (AccessAttempt, AccessFailureLog, AccessLog):
        model.objects.filter(attempt_time__lt=timezone.now() - LOGINS_KEPT).delete()
