"""The things that a sample can have a result for. Each is described by an unsaved `Limit` with no bounds."""

from django.db.models import Q
from django.utils.translation import gettext as _

from analysis.pipeline import declared_traits
from grainqc.certificates.models import Limit
from grainqc.samples.models import Analyte, Sample


def stated_subjects(sample: Sample) -> list[Limit]:
    """Return the subjects that a certificate states even without a limit: numbers and the main traits."""
    return [
        *(
            one
            for one in _analyte_subjects(sample)
            if one.analyte and one.analyte.kind == Analyte.Kind.NUMBER
        ),
        *(
            one
            for one in _trait_subjects()
            if (trait := one.trait_spec) and trait.headline and trait.comparable
        ),
    ]


def all_subjects(sample: Sample) -> list[Limit]:
    """Return every analyte, sieve result and trait that the sample could have."""
    sieves = [Limit(name=str(kind.label), kind=kind) for kind in (Limit.Kind.FULL, Limit.Kind.SCREENINGS)]
    sieves += [Limit(name=part.name, kind=Limit.Kind.FRACTION, fraction=part) for part in sample.fractions()]
    return [*_analyte_subjects(sample), *sieves, *_trait_subjects()]


def _analyte_subjects(sample: Sample) -> list[Limit]:
    analytes = Analyte.objects.filter(Q(crop=None) | Q(crop=sample.crop_id), scope=Analyte.Scope.SAMPLE)
    return [
        Limit(name=analyte.name, analyte=analyte, basis=analyte.basis, decimals=analyte.decimals)
        for analyte in analytes.exclude(unit="g")
    ]


def _trait_subjects() -> list[Limit]:
    return [
        Limit(name=_(trait.name), kind=Limit.Kind.TRAIT, trait=key, decimals=trait.decimals)
        for key, trait in declared_traits().items()
    ]
