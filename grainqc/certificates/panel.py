"""The verdict as the sample, lot and certificate pages open with it."""

from dataclasses import dataclass, field

from django.urls import reverse
from django.utils.translation import gettext as _

from grainqc.certificates.document import decision_of, payment
from grainqc.certificates.judging import Judgement, Line, judge
from grainqc.certificates.models import Certificate, Result, Zone
from grainqc.certificates.verdicts import Verdict, governing_sample, standing_of, verdict_on, version_for
from grainqc.samples.models import Lot, Sample


@dataclass(frozen=True)
class Panel:
    """The verdict as it is shown at the top of the sample, lot and certificate pages."""

    zone: str
    title: str
    sentences: list[str]
    rows: list[tuple[Result, str]] = field(default_factory=list)  # each result, with the URL it links to
    judgement: Judgement | None = None
    verdict: Verdict | None = None  # only for an unsigned lot
    certificate: Certificate | None = None

    @property
    def remarks(self) -> dict[str, list[str]]:
        """Each distinct note on a result, with the names of the results that have it."""
        names: dict[str, list[str]] = {}
        for result, _url in self.rows:
            if result.text and result.note:
                names.setdefault(result.note, []).append(result.name)
        return names

    @property
    def lacks_shares(self) -> bool:
        """Whether a limit on defect classes is still incomplete."""
        lines = self.judgement.lines if self.judgement else []
        return any(line.limit.sums_classes and line.result.zone == Zone.INCOMPLETE for line in lines)

    @property
    def settle_url(self) -> str:
        """The page on which to review kernels for the first undecided limit, if the verdict needs that."""
        return next((url for _result, url in self.rows if url), "") if self.zone == Zone.REVIEW else ""


def lot_panel(lot: Lot) -> Panel:
    if lot.locked_at and (certificate := lot.certificates.filter(current=True).first()):
        return certificate_panel(certificate)
    return verdict_panel(verdict_on(lot))


def sample_panel(sample: Sample) -> Panel | None:
    """Return the sample's panel, or None if no specification has anything to judge yet.

    A sample that governs its lot gets the lot's panel. One without a lot needs a value for some limit.
    """
    standing = sample.lot and standing_of(sample.lot)
    if standing and governing_sample(standing) == sample:
        return lot_panel(standing.lot)
    if sample.locked_at and (certificate := sample.certificates.first()):
        return certificate_panel(certificate)
    version = version_for(sample.lot or sample, standing.specification_id if standing else None)
    judgement = version and judge(sample, version)
    if not judgement or not (standing or any(r.text and r.limit_text for r in judgement.results)):
        return None
    footnote = (
        _("For information: another sample governs lot %s.") % sample.lot
        if standing
        else _("To sign it, put the sample in a lot.")
    )
    sentences = [*_reasons(judgement), footnote]
    return Panel(judgement.zone, str(judgement.zone.label), sentences, _rows(judgement), judgement)


def verdict_panel(verdict: Verdict) -> Panel:
    zone, judgement = verdict.zone, verdict.judgement
    if not judgement:
        return Panel(zone, str(zone.label), [verdict.obstacle], verdict=verdict)
    sentences = _reasons(judgement) + payment(
        verdict.deduction_percent, verdict.payable_tonnes, verdict.lot.tonnes
    )
    return Panel(zone, str(zone.label), sentences, _rows(judgement), judgement, verdict)


def certificate_panel(certificate: Certificate) -> Panel:
    title, *sentences = decision_of(certificate)
    rows = [(r, reverse("result-trace", args=[certificate.pk, r.pk])) for r in certificate.results.all()]
    return Panel(certificate.outcome, title, sentences, rows, certificate=certificate)


def _reasons(judgement: Judgement) -> list[str]:
    names = [result.name for result in judgement.results if result.zone == judgement.zone]
    if judgement.zone == Zone.ACCEPT:
        return [_("Every limit is met.")]
    if judgement.zone == Zone.INCOMPLETE:
        return [_("Still needed: %s.") % "; ".join(names)]
    if judgement.zone == Zone.REVIEW:
        return [_("Too uncertain to say yet: %s.") % "; ".join(names)]
    return [_("Deciding factor: %s.") % judgement.deciding]


def _rows(judgement: Judgement) -> list[tuple[Result, str]]:
    """Return each result that has a limit, with its review URL. The rest of the page shows the others."""
    return [(line.result, _settle_url(judgement, line)) for line in judgement.lines if line.result.limit_text]


def _settle_url(judgement: Judgement, line: Line) -> str:
    if line.result.zone != Zone.REVIEW or not line.limit.sums_classes:
        return ""
    if line.reading.doubtful_scans:
        return line.reading.doubtful_scans[0].get_absolute_url()
    query = {"show": "review", "limit": line.limit.pk}
    return reverse("gallery", args=[judgement.readings.sample.pk], query=query)
