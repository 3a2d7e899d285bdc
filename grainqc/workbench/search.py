"""The one search box, which a barcode reader types into as well."""

import re

from django.db.models import Model, QuerySet, Value
from django.db.models.functions import Lower
from django.db.models.lookups import Exact
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse

from grainqc.certificates.models import Certificate
from grainqc.certificates.urls import certificates
from grainqc.common.indexes import TRIGRAM
from grainqc.common.listing import Listing
from grainqc.common.searching import holding
from grainqc.samples import registers
from grainqc.samples.models import Lot, Sample

SEARCHED = (registers.samples.listing, registers.lots.listing, certificates, registers.suppliers.listing)
SHOWN, LATEST = 20, 5000
# Matches any host, because printed labels outlive a change of the site's address.
ON_A_LABEL = re.compile(r"https?://[^/]+/samples/(\d{1,18})/", re.ASCII | re.IGNORECASE)


def search(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("q", "").strip()
    exact = _named(words)
    if len(exact) == 1:
        return redirect(exact[0])
    kinds = [list(_alike(listing, words)[: SHOWN + 1]) for listing in SEARCHED] if words else []
    partial = [record for records in kinds for record in records[:SHOWN]]
    more = [_list_of(records[0], words) for records in kinds if len(records) > SHOWN]
    hits = [
        {"record": record, "kind": record._meta.verbose_name} for record in dict.fromkeys(exact + partial)
    ]
    context = {"words": words, "hits": hits, "more": more, "latest_only": 0 < len(words) < TRIGRAM and LATEST}
    return render(request, "workbench/search.html", context)


def _alike(listing: Listing, words: str) -> QuerySet:
    """Return the records that contain `words`.

    The trigram index cannot find one or two letters, so those are looked for only in the latest records.
    """
    if len(words) >= TRIGRAM:
        return listing.matching(words)
    latest = listing.queryset.order_by("-pk")
    first = latest.values_list("pk", flat=True)[LATEST - 1 : LATEST].first() or 0
    return latest.filter(holding(listing.search, words), pk__gte=first)


def _list_of(record: Model, words: str) -> dict[str, object]:
    url = reverse(f"{record._meta.model_name}-list", query={"q": words})
    return {"kind": record._meta.verbose_name_plural, "url": url}


def _named(words: str) -> list[Certificate | Sample | Lot]:
    """Return the records whose code or number is `words`, or the sample whose label's URL it is."""
    if label := ON_A_LABEL.fullmatch(words):
        return list(Sample.objects.filter(pk=label[1]))
    same_code = Exact(Lower("code"), Lower(Value(words)))  # unlike iexact, this can use their indexes
    certified = Certificate.objects.filter(number=words.upper())
    return [*certified, *Sample.objects.filter(same_code), *Lot.objects.filter(same_code)]
