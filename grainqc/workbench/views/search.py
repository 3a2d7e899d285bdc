"""The global search box, which also takes input from a barcode reader."""

import re

from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from grainqc.certificates.models import Certificate
from grainqc.certificates.tables import certificate_listing
from grainqc.common.caseless import find_caseless
from grainqc.common.indexes import TRIGRAM_LENGTH
from grainqc.common.listing import Listing
from grainqc.common.search import word_filter
from grainqc.samples.models import Lot, Sample
from grainqc.samples.tables import base_lot_register, sample_register, supplier_register

SEARCHED_LISTINGS = (
    sample_register.listing,
    base_lot_register.listing,
    certificate_listing,
    supplier_register.listing,
)
MAX_HITS_PER_KIND, MAX_UNINDEXED_RECORDS = 20, 5000
# Matches any host, because printed labels outlive a change of the site's address.
QR_LABEL_URL = re.compile(r"https?://[^/]+/samples/(\d{1,18})/", re.ASCII | re.IGNORECASE)


def search_page(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("q", "").strip()
    exact = _exact_matches(words)
    if len(exact) == 1:
        return redirect(exact[0])
    kinds = (
        [list(_partial_matches(listing, words)[: MAX_HITS_PER_KIND + 1]) for listing in SEARCHED_LISTINGS]
        if words
        else []
    )
    partial = [record for records in kinds for record in records[:MAX_HITS_PER_KIND]]
    more = [_more_link(records[0], words) for records in kinds if len(records) > MAX_HITS_PER_KIND]
    hits = [
        {"record": record, "kind": record._meta.verbose_name} for record in dict.fromkeys(exact + partial)
    ]
    context = {
        "words": words,
        "hits": hits,
        "more": more,
        "latest_only": 0 < len(words) < TRIGRAM_LENGTH and MAX_UNINDEXED_RECORDS,
    }
    return render(request, "workbench/search.html", context)


def _partial_matches(listing: Listing, words: str) -> QuerySet:
    """Return the records that contain `words`.

    The trigram index cannot find one or two letters, so those are looked for only in the latest records.
    """
    if len(words) >= TRIGRAM_LENGTH:
        return listing.search_records(words)
    latest = listing.queryset.order_by("-pk")
    first = (
        latest.values_list("pk", flat=True)[MAX_UNINDEXED_RECORDS - 1 : MAX_UNINDEXED_RECORDS].first() or 0
    )
    return latest.filter(word_filter(listing.search, words), pk__gte=first)


def _more_link(record: Model, words: str) -> dict[str, object]:
    url = reverse(f"{record._meta.model_name}-list", query={"q": words})
    return {"kind": record._meta.verbose_name_plural, "url": url}


def _exact_matches(words: str) -> list[Certificate | Sample | Lot]:
    """Return the records whose code or number is `words`, or the sample whose label's URL it is."""
    if label := QR_LABEL_URL.fullmatch(words):
        return list(Sample.objects.filter(pk=label[1]))
    certified = Certificate.objects.filter(number=words.upper())
    return [
        *certified,
        *find_caseless(Sample.objects.all(), "code", words),
        *find_caseless(Lot.objects.all(), "code", words),
    ]
