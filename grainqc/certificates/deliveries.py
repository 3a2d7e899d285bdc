"""Taking a delivery in: a lot, its first sample, and that sample's label."""

import io
from collections.abc import Iterable
from itertools import count
from typing import Any

import segno
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from reportlab.lib.units import mm
from reportlab.platypus import Image

from grainqc.certificates.models import Specification
from grainqc.certificates.verdicts import choose_terms
from grainqc.common import pdf
from grainqc.common.records import save_record
from grainqc.common.templatetags.figures import moment
from grainqc.samples.models import Lab, Lot, Sample, Supplier

LABEL_SIZE, QR_SIDE = (89 * mm, 36 * mm), 32 * mm
LOT_FIELDS = ("code", "crop", "cultivar", "crop_year", "tonnes", "vehicle", "destination")


@transaction.atomic
def register_delivery(
    supplier: str, specification: Specification | None = None, code: str = "", **details: Any
) -> Sample:
    """Create a lot with its first sample, and return the sample.

    `supplier` is a name, and is added if it is new. Without a `code`, the lot gets the day's next number.
    """
    Lab.objects.select_for_update().get()  # so that two weighbridges cannot get the same code
    lot = Lot(code=code or _next_code(), supplier=_supplier(supplier), **details)
    sample = draw_sample(save_record(lot), received_at=lot.received_at)
    choose_terms(lot, sample=sample, specification=specification)
    return sample


def draw_sample(lot: Lot, **details: Any) -> Sample:
    """Add a sample to the lot, coded with the lot's code and the next free number."""
    stem = f"{lot.code[:95]}/"
    taken = Sample.objects.filter(code__istartswith=stem).values_list("code", flat=True)
    return save_record(Sample(code=_first_free(stem, "", taken), lot=lot, **details))


def label_pdf(sample: Sample, url: str) -> bytes:
    """Return a sample's label, with a QR code that opens `url`."""
    code = io.BytesIO()
    segno.make_qr(url).save(code, kind="png", scale=10)
    lot = sample.lot
    lines = [
        lot.supplier if lot else "",
        ", ".join(str(part) for part in (sample.crop, sample.cultivar) if part),
        lot.vehicle if lot else sample.group,
        moment(sample.received_at),
        _("SIMULATED") if sample.simulated else "",
    ]
    words = [pdf.text(sample.code, 13, bold=True), *(pdf.text(line) for line in lines if line)]
    return pdf.label(sample.code, LABEL_SIZE, Image(code, QR_SIDE, QR_SIDE), words)


def _supplier(name: str) -> Supplier:
    name = " ".join(name.split())
    # Compared here, since SQLite ignores case only in ASCII.
    known = (supplier for supplier in Supplier.objects.all() if supplier.name.casefold() == name.casefold())
    return next(known, None) or save_record(Supplier(name=name))


def _next_code() -> str:
    stem = f"{timezone.localdate():%y%m%d}-"
    return _first_free(stem, "02", Lot.objects.filter(code__startswith=stem).values_list("code", flat=True))


def _first_free(stem: str, digits: str, codes: Iterable[str]) -> str:
    """Return `stem` plus the lowest number not used in `codes`. `digits` is the number's format spec."""
    taken = {code.casefold() for code in codes}
    return next(code for number in count(1) if (code := f"{stem}{number:{digits}}").casefold() not in taken)
