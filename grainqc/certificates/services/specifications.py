"""Validate and publish the next version of a specification."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple
from datetime import date
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

from django.db import transaction
from django.db.models import Min
from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.pipeline import declared_traits
from grainqc.accounts.models import User
from grainqc.certificates.models import Band, Limit, Specification, SpecificationVersion
from grainqc.certificates.selectors.judging import describe_version, version_differences
from grainqc.common.dates import validate_year
from grainqc.common.errors import StaleEditError
from grainqc.common.models import flag_word, trim_decimal
from grainqc.samples.models import Analyte, DefectClass, Lab, Lot
from grainqc.samples.value_parsing import parse_lab_value

BOUND_FIELDS = ("deduct_min", "accept_min", "accept_max", "deduct_max")  # in ascending order


@transaction.atomic
def publish_specification_version(
    specification: Specification,
    by: User | None,
    limits: Sequence[dict[str, Any]],
    effective_from: date | None = None,
    based_on: int | None = None,
    **details: Any,
) -> SpecificationVersion:
    """Validate and add the specification's next version.

    Each limit is a dict of `Limit`'s fields. `based_on` is the number of the version that was edited: if a
    newer one exists, this raises `StaleEditError`. From its first day on, a version replaces every earlier
    one, including one that was to start later.
    """
    Specification.objects.select_for_update(no_key=True).get(pk=specification.pk)
    latest = specification.versions.first()
    number = latest.number if latest else 0
    effective_from = effective_from or default_start(specification)
    if bool(details.get("least_kernels")) != bool(details.get("least_grams")):
        raise BadInputError(_("Give both minimum portions, in kernels and in grams, or leave both empty."))
    validate_year(effective_from)
    version = specification.versions.create(
        number=number + 1, effective_from=effective_from, created_by=by, **details
    )
    automatic = _automatic_names(latest) if latest else set()
    stored = [_add_limit(version, automatic, **fields) for fields in limits]
    if not any(limit.required for limit in stored):
        raise BadInputError(_("A specification needs at least one required limit."))
    factors, names = Counter(limit.factor for limit in stored), Counter(limit.name for limit in stored)
    if duplicates := [limit.name for limit in stored if max(factors[limit.factor], names[limit.name]) > 1]:
        raise BadInputError(
            _("These limits have the same name, or are for the same test: %s. Rename or remove one.")
            % ", ".join(duplicates)
        )
    if latest and based_on not in (None, number):
        differences = version_differences(describe_version(latest), describe_version(version))
        raise StaleEditError(specification, map(astuple, differences))
    Lot.objects.filter(crop=specification.crop_id).invalidate_verdicts()
    return version


def default_start(specification: Specification) -> date:
    """Return today or, for a first version, the day that the crop's oldest unsigned lot was received."""
    moments = [timezone.now()]
    if not specification.versions.exists():
        waiting = Lot.objects.filter(crop=specification.crop_id, locked_at=None, archived=False)
        moments += filter(None, waiting.aggregate(Min("received_at")).values())
    return timezone.localdate(min(moments), ZoneInfo(Lab.current().time_zone))


def _automatic_names(version: SpecificationVersion) -> set[str]:
    """Return the names, casefolded, of the version's limits that are called after their subjects."""
    limits = version.limits.select_related("analyte", "fraction").prefetch_related("classes")
    return {
        name
        for limit in limits
        if (name := limit.name.casefold()) == limit.automatic_name(limit.classes.all()).casefold()
    }


def _add_limit(
    version: SpecificationVersion,
    automatic_names: set[str],
    classes: Sequence[DefectClass] = (),
    decimals: int | None = None,
    bands: Sequence[dict[str, Decimal]] = (),
    **fields: Any,
) -> Limit:
    limit = Limit(version=version, **fields)
    limit.bands = [Band(**band) for band in bands]
    own_name = limit.automatic_name(classes)
    if not limit.name or limit.name.casefold() in automatic_names - {own_name.casefold()}:
        limit.name = own_name  # an automatic name follows its subject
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
        raise BadInputError(
            _("a limit of the kind “analyte” needs an analyte. Other kinds must not have one.")
        )
    if (limit.kind == Limit.Kind.FRACTION) != bool(limit.fraction):
        raise BadInputError(
            _("a limit of the kind “fraction” needs a size fraction. Other kinds must not have one.")
        )
    if (limit.kind == Limit.Kind.TRAIT) != bool(limit.trait):
        raise BadInputError(_("a limit of the kind “trait” needs a trait. Other kinds must not have one."))
    if limit.trait and not (limit.trait_spec and limit.trait_spec.comparable):
        known = ", ".join(key for key, trait in declared_traits().items() if trait.comparable)
        raise BadInputError(_("choose one of these traits: %s.") % known)
    if limit.sums_classes != bool(classes):
        raise BadInputError(
            _("a limit on defects needs at least one defect class. Other limits must not have any.")
        )
    crop = limit.version.specification.crop
    if invalid := [defect.name for defect in classes if defect.crop_id != crop.pk or defect.is_sound]:
        raise BadInputError(_("“%(name)s” is not a defect of %(crop)s.") % {"name": invalid[0], "crop": crop})
    if limit.analyte and limit.analyte.scope != Analyte.Scope.SAMPLE:
        raise BadInputError(_("this analyte has several values for one sample, so it cannot have a limit."))
    own_basis = limit.analyte.basis if limit.analyte else ""
    if limit.basis and not own_basis:
        raise BadInputError(_("this analyte has no moisture basis. Leave the basis empty."))
    limit.basis = limit.basis or own_basis


def _clean_choice_limit(limit: Limit, analyte: Analyte) -> None:
    """Validate a limit on a yes/no or category analyte, and normalise `expected`."""
    if any(getattr(limit, name) is not None for name in BOUND_FIELDS) or limit.per_unit or limit.bands:
        raise BadInputError(_("this result is not a number. Fill in only “Must be”."))
    expected = parse_lab_value(analyte, limit.expected)
    limit.expected = expected if isinstance(expected, str) else flag_word(expected)


def _clean_range_limit(limit: Limit, decimals: int | None) -> None:
    """Validate a numeric limit's bounds, and set its `decimals`."""
    if limit.expected or (limit.accept_min is None and limit.accept_max is None):
        raise BadInputError(_("fill in “Accept from”, “Accept up to”, or both."))
    if limit.bands:
        _clean_bands(limit)
    bounds = [bound for name in BOUND_FIELDS if (bound := getattr(limit, name)) is not None]
    sides = ((limit.deduct_min, limit.accept_min), (limit.deduct_max, limit.accept_max))
    if bounds != sorted(bounds) or any(far is not None and near in (None, far) for far, near in sides):
        raise BadInputError(
            _(
                "the values must rise from left to right. Each “Deduct” value needs the “Accept” value "
                "beside it."
            )
        )
    if any(far is not None for far, _near in sides) != bool(limit.deduction_percent or limit.bands):
        raise BadInputError(
            _("a deduction needs both “Deduction (%)” and a value in “Deduct down to” or “Deduct up to”.")
        )
    needed = max(len(str(trim_decimal(bound)).partition(".")[2]) for bound in limit.thresholds())
    usual = subject.decimals if (subject := limit.analyte or limit.trait_spec) else 1
    limit.decimals = max(usual, needed) if decimals is None else decimals
    if limit.decimals < needed:
        raise BadInputError(
            _("a limit has more decimals than the rounded result. Raise “Decimals”, or round the limit.")
        )


def _clean_bands(limit: Limit) -> None:
    """Validate a limit's deduction bands, and end its deduct zone where the outermost ones end.

    A deduct bound that comes with a deduction is one more band.
    """
    if limit.per_unit:
        raise BadInputError(_("use either “Per unit” or deduction bands, not both."))
    bands, given = limit.bands, {limit.deduct_min, limit.deduct_max} - {None}
    if (limit.deduction_percent and not given) or (
        not limit.deduction_percent and given - {band.to for band in bands}
    ):
        raise BadInputError(
            _("a deduction needs both “Deduction (%)” and a value in “Deduct down to” or “Deduct up to”.")
        )
    if limit.deduction_percent:
        bands += [Band(end, limit.deduction_percent) for end in given if end is not None]
    limit.bands, limit.deduction_percent = bands, Decimal(0)
    passed = {band: limit.thresholds_passed(band.to) for band in limit.bands}
    if not all(passed.values()):
        raise BadInputError(_("each deduction band must end outside the accepted range."))
    if len({band.to for band in bands}) < len(bands):
        raise BadInputError(_("two deduction bands end at the same value. Change or remove one."))
    below = [band for band in reversed(passed) if passed[band] < 0]
    above = [band for band in passed if passed[band] > 0]
    for outwards in (below, above):
        deductions = [band.deduction_percent for band in outwards]
        if deductions != sorted(set(deductions)) or 0 in deductions:
            raise BadInputError(
                _(
                    "each band must deduct more than the band before it. Type the full deduction for each "
                    "band."
                )
            )
    limit.deduct_min, limit.deduct_max = (side[-1].to if side else None for side in (below, above))
