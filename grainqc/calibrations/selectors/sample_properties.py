"""What is known of the samples in a dataset, to colour a plot by or to put beside their results."""

from collections.abc import Iterable
from typing import NamedTuple

from django.utils.translation import gettext as _

from grainqc.common.bulk import batches
from grainqc.samples.models import Sample
from grainqc.samples.selectors import active_attributes

ATTRIBUTE_PREFIX = "attribute_"  # so that the lab's own keys cannot clash with the fixed ones


class SampleProperty(NamedTuple):
    key: str
    label: str
    texts: dict[int, str]  # by the sample's id; a sample without this property is missing

    @property
    def is_attribute(self) -> bool:
        return self.key.startswith(ATTRIBUTE_PREFIX)


def sample_properties(sample_ids: Iterable[int]) -> list[SampleProperty]:
    """Return the lab's attributes, the variety, the supplier and so on, if any of the samples has one."""
    fixed = {
        "cultivar": ("cultivar__name", _("Variety")),
        "supplier": ("lot__supplier__name", _("Supplier")),
        "crop_year": ("lot__crop_year", _("Crop year")),
        "lot": ("lot__code", _("Lot")),
        "plot": ("group", _("Plot")),
    }
    paths = [path for path, _label in fixed.values()]
    samples = [
        sample
        for batch in batches(set(sample_ids))
        for sample in Sample.objects.filter(pk__in=batch).order_by().values("pk", "attributes", *paths)
    ]
    properties = [
        SampleProperty(
            ATTRIBUTE_PREFIX + attribute.key,
            attribute.name,
            {one["pk"]: text for one in samples if (text := one["attributes"].get(attribute.key))},
        )
        for attribute in active_attributes()
    ]
    properties += [
        SampleProperty(key, label, {one["pk"]: str(one[path]) for one in samples if one[path]})
        for key, (path, label) in fixed.items()
    ]
    return [one for one in properties if one.texts]
