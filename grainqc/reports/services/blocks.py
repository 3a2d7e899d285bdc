"""Copy certificates into the blocks that reports read."""

from django.db.models import Max

from grainqc.certificates.models import Certificate
from grainqc.reports.models import CertificateBlock
from grainqc.reports.selectors.blocks import BLOCK_SIZE, read_block


def store_certificate_blocks(limit: int | None = None) -> None:
    """Store the blocks that are missing or have grown, newest first, and at most `limit` of them."""
    if (newest := Certificate.objects.aggregate(last=Max("pk"))["last"]) is None:
        return
    stored = dict(CertificateBlock.objects.values_list("number", "last_id"))
    last_ids = {
        number: min((number + 1) * BLOCK_SIZE - 1, newest) for number in range(newest // BLOCK_SIZE, -1, -1)
    }
    for number in [number for number, last_id in last_ids.items() if stored.get(number) != last_id][:limit]:
        certificates = Certificate.objects.filter(pk__range=(number * BLOCK_SIZE, last_ids[number]))
        fields = {"last_id": last_ids[number], **read_block(certificates)}
        CertificateBlock.objects.update_or_create(fields, number=number)
