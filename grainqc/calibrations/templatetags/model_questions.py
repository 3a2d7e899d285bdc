"""The questions that are asked before a model's status changes."""

from collections.abc import Iterable

from django import template
from django.utils.translation import gettext as _

from grainqc.calibrations.models import OBJECT_CLASS, ModelVersion

register = template.Library()


@register.filter
def activation_question(version: ModelVersion) -> str:
    replaced = version.replaces()
    sentences = [_("Activate %s?") % version, *(_("This retires %s.") % other for other in replaced)]
    if not replaced:
        sentences.append(_("It replaces no active model."))
    if any(other.scans_from != version.scans_from for other in replaced) and version.scans_from:
        sentences.append(
            _("Lots that were scanned before the lamp change must be signed first, or scanned again.")
        )
    if version.shifts.exists():
        sentences.append(_("Scans from before the change will be used for training again."))
    return " ".join([*sentences, *_left_unpredicted(replaced, [version])])


@register.filter
def retirement_question(version: ModelVersion) -> str:
    if version.status != ModelVersion.Status.ACTIVE:
        return _("Retire %s? It is not in use, so no result changes.") % version
    return " ".join(
        [
            _("Retire %s? Its predictions will no longer be used for unsigned lots.") % version,
            *_left_unpredicted([version], version.replaces()),
        ]
    )


def _left_unpredicted(retired: Iterable[ModelVersion], active: Iterable[ModelVersion]) -> list[str]:
    """Return a sentence for each target of the retired versions that none of the active ones has."""
    keys = {key for version in retired for key in version.target_keys}
    keys -= {key for version in active for key in version.target_keys}
    sentence = _("No model will then predict %s on this instrument.")
    return [sentence % (_("defects") if key == OBJECT_CLASS else key) for key in sorted(keys)]
