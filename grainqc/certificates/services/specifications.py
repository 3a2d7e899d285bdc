"""Validate and publish the next version of a specification."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from grainqc.accounts.models import User
from grainqc.certificates.models import Limit, Specification, SpecificationVersion
from grainqc.common.errors import ConflictError
from grainqc.common.models import flag_word, trim_decimal
from grainqc.samples.models import Analyte, DefectClass, Lot
from grainqc.samples.value_parsing import parse_lab_value

BOUND_FIELDS = ("deduct_min", "accept_min", "accept_max", "deduct_max")  # in ascending order


@transaction.atomic
def publish_specification_version(
    specification: Specification,
    by: User | None,
    limits: Sequence[dict[str, Any]],
    effective_from: date,
    based_on: int | None = None,
    **details: Any,
) -> SpecificationVersion:
    """Validate and add the specification's next version.

    Each limit is a dict of `Limit`'s fields. `based_on` is the number of the version that was edited: if a
    newer one exists, this raises `ConflictError`.
    """
    Specification.objects.select_for_update(no_key=True).get(pk=specification.pk)
    latest = specification.versions.first()
    number = latest.number if latest else 0
    if based_on not in (None, number):
        raise ConflictError(
            _("Someone else changed “%s” meanwhile. Reload to see their version.") % specification
        )
    if latest and effective_from < latest.effective_from:
        raise BadInputError(_("A version cannot start before the last one, from %s.") % latest.effective_from)
    version = specification.versions.create(
        number=number + 1, effective_from=effective_from, created_by=by, **details
    )
    stored = [_add_limit(version, **fields) for fields in limits]
    if not any(limit.required for limit in stored):
        raise BadInputError(_("A specification needs at least one required limit."))
    factors, names = Counter(limit.factor for limit in stored), Counter(limit.name for limit in stored)
    if duplicates := [limit.name for limit in stored if max(factors[limit.factor], names[limit.name]) > 1]:
        raise BadInputError(_("These have one name or limit one thing: %s.") % ", ".join(duplicates))
    Lot.objects.filter(crop=specification.crop_id).invalidate_verdicts()
    return version


def _add_limit(
    version: SpecificationVersion,
    classes: Sequence[DefectClass] = (),
    decimals: int | None = None,
    **fields: Any,
) -> Limit:
    limit = Limit(version=version, **fields)
    summed = " + ".join(defect.name for defect in classes)
    limit.name = limit.name or str(
        limit.analyte or limit.fraction or summed[:100] or limit.get_kind_display()
    )
    try:
        _check_subject(limit, classes)
        if limit.analyte and limit.analyte.kind != Analyte.Kind.NUMBER:
            _clean_choice_limit(limit, limit.analyte)
        else:
            _clean_range_limit(limit, decimals)
    except BadInputError as error:
        raise BadInputError(f"{limit.name}: {error}") from error
    limit.save()
    limit.classes.set(classes)
    return limit


def _check_subject(limit: Limit, classes: Sequence[DefectClass]) -> None:
    if (limit.kind == Limit.Kind.ANALYTE) != bool(limit.analyte):
        raise BadInputError(_("an analyte goes with the kind “analyte”, and only with it."))
    if (limit.kind == Limit.Kind.FRACTION) != bool(limit.fraction):
        raise BadInputError(_("a size fraction goes with the kind “fraction”, and only with it."))
    if limit.sums_classes != bool(classes):
        raise BadInputError(_("choose the defect classes to add up, for a limit on classes and no other."))
    crop = limit.version.specification.crop
    if invalid := [defect.name for defect in classes if defect.crop_id != crop.pk or defect.is_sound]:
        raise BadInputError(_("“%(name)s” is not a defect of %(crop)s.") % {"name": invalid[0], "crop": crop})
    if limit.analyte and limit.analyte.scope != Analyte.Scope.SAMPLE:
        raise BadInputError(_("it has no single value for a sample."))
    own_basis = limit.analyte.basis if limit.analyte else ""
    if limit.basis and not own_basis:
        raise BadInputError(_("it is measured on no stated basis, so it cannot be converted."))
    limit.basis = limit.basis or own_basis


def _clean_choice_limit(limit: Limit, analyte: Analyte) -> None:
    """Validate a limit on a yes/no or category analyte, and normalise `expected`."""
    if any(getattr(limit, name) is not None for name in BOUND_FIELDS) or limit.per_unit:
        raise BadInputError(_("it is not a number. Say only what it must be."))
    expected = parse_lab_value(analyte, limit.expected)
    limit.expected = expected if isinstance(expected, str) else flag_word(expected)


def _clean_range_limit(limit: Limit, decimals: int | None) -> None:
    """Validate a numeric limit's bounds, and set its `decimals`."""
    bounds = [bound for name in BOUND_FIELDS if (bound := getattr(limit, name)) is not None]
    if limit.expected or (limit.accept_min is None and limit.accept_max is None):
        raise BadInputError(_("give the least or the most that is accepted."))
    sides = ((limit.deduct_min, limit.accept_min), (limit.deduct_max, limit.accept_max))
    if bounds != sorted(bounds) or any(far is not None and near in (None, far) for far, near in sides):
        raise BadInputError(_("a deduct zone must lie beyond the accepted range, which must run upwards."))
    if any(far is not None for far, _near in sides) != bool(limit.deduction_percent):
        raise BadInputError(_("a deduction and a deduct zone go together."))
    needed = max(len(str(trim_decimal(bound)).partition(".")[2]) for bound in bounds)
    usual = limit.analyte.decimals if limit.analyte else 1
    limit.decimals = max(usual, needed) if decimals is None else decimals
    if limit.decimals < needed:
        raise BadInputError(_("its limits have more decimals than its results are rounded to."))
