"""Database triggers that mark a sample's cells as stale when anything that they depend on changes.

Services, bulk imports and restores write in different ways, and a trigger sees them all.
"""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

from django.db import connection, transaction

from analysis.learning.contamination.audit import POOLED_SAMPLES
from grainqc.calibrations.selectors.holdout import DAMAGED_OBJECTS
from grainqc.results_table.models import Cell, Part, StaleSample
from grainqc.results_table.selectors.cells import CELLS_VERSION

PREFIX = "stale_results_"
ROWS_OF_EVENT = {"INSERT": ("NEW",), "UPDATE": ("OLD", "NEW"), "DELETE": ("OLD",)}

ALL_SAMPLES = "SELECT id FROM samples_sample"
SCANNED = "EXISTS (SELECT 1 FROM captures_capture c WHERE c.sample_id = s.id)"
OF_INSTRUMENT = "SELECT DISTINCT sample_id AS id FROM captures_capture WHERE instrument_id"
OF_MODEL = "SELECT DISTINCT sample_id AS id FROM results_prediction WHERE model_id"


class Dependency(NamedTuple):
    """A change to `table` makes these `parts` of some samples stale."""

    table: str
    parts: tuple[Part, ...]
    samples: str  # selects their `id`, given the changed {row}
    events: str = "INSERT UPDATE DELETE"
    columns: str = ""  # an update counts only if one of these changes; blank for any
    only_if: str = "TRUE"


DEPENDENCIES = (
    Dependency(
        "samples_sample",
        tuple(Part),
        "SELECT {row}.id AS id",
        events="UPDATE DELETE",
        columns="crop_id cultivar_id sieve_set_id simulated locked_at signed_predictions",
    ),
    # Traits use moisture and sieve masses, and defect shares use sieve masses and hand sorting.
    Dependency("samples_labvalue", (Part.LAB, Part.KERNELS), "SELECT {row}.sample_id AS id"),
    Dependency("captures_capture", (Part.PREDICTED, Part.KERNELS), "SELECT {row}.sample_id AS id"),
    Dependency("results_prediction", (Part.PREDICTED, Part.KERNELS), "SELECT {row}.sample_id AS id"),
    Dependency(
        "captures_label",
        (Part.KERNELS,),
        "SELECT sample_id AS id FROM captures_capture WHERE id = {row}.capture_id",
    ),
    # The scans of an instrument's reference sample are what its other scans are compared with.
    Dependency(
        "captures_capture",
        (Part.KERNELS,),
        OF_INSTRUMENT + " = {row}.instrument_id",
        only_if="""EXISTS (SELECT 1 FROM captures_historicalinstrument i
            WHERE i.id = {row}.instrument_id AND i.reference_sample_id = {row}.sample_id)""",
    ),
    Dependency(
        "captures_instrument",
        (Part.KERNELS,),
        OF_INSTRUMENT + " = {row}.id",
        events="UPDATE",
        columns="chalk_threshold reference_sample_id",
    ),
    Dependency(
        "samples_cultivar",
        (Part.KERNELS,),
        "SELECT id FROM samples_sample WHERE cultivar_id = {row}.id AND locked_at IS NULL",
        events="UPDATE",
        columns="reference_length_mm",
    ),
    Dependency(
        "samples_crop",
        (Part.KERNELS,),
        "SELECT id FROM samples_sample s WHERE crop_id = {row}.id AND " + SCANNED,
        events="UPDATE",
        columns="measures_chalk",
    ),
    Dependency(
        "samples_defectclass",
        (Part.KERNELS,),
        "SELECT id FROM samples_sample WHERE crop_id = {row}.crop_id",
        columns="crop_id archived is_foreign",
    ),
    Dependency(
        "samples_sizefraction",
        (Part.LAB, Part.KERNELS),
        "SELECT id FROM samples_sample WHERE sieve_set_id = {row}.sieve_set_id",
        columns="sieve_set_id archived counts_as",
    ),
    Dependency(
        "calibrations_modelversion",
        (Part.PREDICTED, Part.KERNELS),
        OF_MODEL + " = {row}.id",
        events="UPDATE",
        columns="status activated_at",
    ),
    Dependency(
        "calibrations_revalidation",
        (Part.KERNELS,),
        OF_MODEL + " = {row}.model_id",
        only_if="{row}.scores_sha256 <> ''",
    ),
    # An audit corrects the shares of later predictions, until enough newer audits have replaced it.
    Dependency(
        "results_check",
        (Part.KERNELS,),
        OF_MODEL
        + f""" = {{row}}.model_id AND created_at > {{row}}.known_at AND created_at <= COALESCE(
            (SELECT k.known_at FROM results_check k WHERE k.model_id = {{row}}.model_id
                AND k.target = {{row}}.target AND k.known_at > {{row}}.known_at
                ORDER BY k.known_at LIMIT 1 OFFSET {POOLED_SAMPLES}),
            created_at)""",
        only_if=f"{{row}}.target = '{DAMAGED_OBJECTS}'",
    ),
)


@transaction.atomic
def ensure_triggers() -> None:
    """Create the triggers, unless this release's are there. Then all cells are computed again.

    Changes made without the triggers were not seen, and a new release may compute a result differently.
    """
    wanted = dict(_triggers())
    if set(_installed()) == set(wanted):
        return
    drop_triggers()
    Cell.objects.all().delete()
    StaleSample.objects.all().delete()
    with connection.cursor() as cursor:
        for statement in (*wanted.values(), *(_mark_stale(part, ALL_SAMPLES) for part in Part)):
            cursor.execute(statement)


def drop_triggers() -> None:
    drop = "DROP TRIGGER {}" if connection.vendor == "sqlite" else "DROP FUNCTION {} CASCADE"
    with connection.cursor() as cursor:
        for name in _installed():
            cursor.execute(drop.format(name))


def _installed() -> list[str]:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'")
        else:
            cursor.execute("SELECT tgname FROM pg_trigger WHERE pg_table_is_visible(tgrelid)")
        return [name for (name,) in cursor.fetchall() if name.startswith(PREFIX)]


def _triggers() -> Iterator[tuple[str, str]]:
    """Yield each trigger's name and the SQL that creates it. The name holds a hash of what it does."""
    differs = "IS NOT" if connection.vendor == "sqlite" else "IS DISTINCT FROM"
    for dependency in DEPENDENCIES:
        for event in dependency.events.split():
            rows, columns = ROWS_OF_EVENT[event], dependency.columns.split() if event == "UPDATE" else []
            samples = " UNION ".join(dependency.samples.format(row=row) for row in rows)
            body = "".join(_mark_stale(part, samples) for part in dependency.parts)
            changed = " OR ".join(f"OLD.{name} {differs} NEW.{name}" for name in columns) or "TRUE"
            applies = " OR ".join(dependency.only_if.format(row=row) for row in rows)
            timing, condition = f"AFTER {event} ON {dependency.table}", f"({changed}) AND ({applies})"
            digest = hashlib.sha256(f"{CELLS_VERSION}{timing}{condition}{body}".encode()).hexdigest()
            yield (name := PREFIX + digest[:16]), _create_trigger(name, timing, condition, body)


def _mark_stale(part: Part, samples: str) -> str:
    select = f"SELECT id, {part.value} FROM ({samples}) changed"
    return f"INSERT INTO {StaleSample._meta.db_table} (sample_id, part) {select};"


def _create_trigger(name: str, timing: str, condition: str, body: str) -> str:
    if connection.vendor == "sqlite":
        return f"CREATE TRIGGER {name} {timing} WHEN {condition} BEGIN {body} END"
    return f"""CREATE OR REPLACE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN IF {condition} THEN {body} END IF; RETURN NULL; END $$;
        CREATE TRIGGER {name} {timing} FOR EACH ROW EXECUTE FUNCTION {name}()"""
