"""The samples that a sheet names, with the crop, cultivar, lot, plot and date that it gives them."""

from collections.abc import Sequence
from copy import copy
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.tables import fold
from grainqc.common.bulk import clone
from grainqc.samples.imports.catalogue import Catalogue
from grainqc.samples.imports.columns import Holds
from grainqc.samples.imports.guessing import crop_key
from grainqc.samples.imports.known import lots_coded, padded_codes
from grainqc.samples.imports.rows import Row
from grainqc.samples.models import Crop, Cultivar, Lab, Lot, Sample

NO_CULTIVAR = {"unknown", "none", "?"}


class DetailError(BadInputError):
    """An error in a sample's details. `holds` is the role of the column at fault, if any."""

    def __init__(self, holds: str, message: str) -> None:
        super().__init__(message)
        self.holds = holds


class Details:
    """Builds unsaved samples from a sheet's crop, cultivar, lot, plot and date.

    It also builds the unsaved cultivars and lots that they need.
    """

    def __init__(
        self, rows: Sequence[Row], crop: Crop | None, catalogue: Catalogue, updates_dates: bool
    ) -> None:
        self._crop, self._crops, self._updates_dates = crop, catalogue.crops, updates_dates
        self._lab, self._now = Lab.current(), timezone.now()
        self._zone = ZoneInfo(self._lab.time_zone)
        self._named_crops = {crop_key(crop.name): crop for crop in self._crops.values()}
        self._cultivars = {(each.crop_id, fold(each.name)): each for each in Cultivar.objects.all()}
        self._lots = lots_coded({row.details[Holds.LOT] for row in rows if Holds.LOT in row.details})
        self._prototypes: dict[Crop, Sample] = {}
        self._padded = padded_codes() if any(row.code.isdecimal() for row in rows) else {}

    def build(self, code: str, stored: Sample | None, named: dict[str, str], day: date | None) -> Sample:
        """Return the sample as it would be after the import. A blank cell keeps the stored detail."""
        if not stored and code in self._padded:
            message = _("Sample %(padded)s exists, so %(code)s may have lost its leading zeros.")
            raise DetailError(Holds.SAMPLE, message % {"padded": self._padded[code], "code": code})
        lot = self._lots.get(named.get(Holds.LOT, "").lower())
        crop = self._crop_of(stored, lot, named.get(Holds.CROP, ""))
        sample = copy(stored) or self._new_sample(code, crop)
        sample.group = named.get(Holds.GROUP, sample.group)
        if day and (self._updates_dates or not stored) and day != self.day_of(sample):
            sample.received_at = datetime.combine(day, time(12), self._zone)
        if (name := named.get(Holds.CULTIVAR)) and name.lower() not in NO_CULTIVAR:
            if (key := (crop.pk, fold(name))) not in self._cultivars:
                self._cultivars[key] = Cultivar(crop=crop, name=name, created_at=self._now)
            sample.cultivar = self._cultivars[key]
        if lot_code := named.get(Holds.LOT):
            if not lot:
                fields = self._new_record_fields() | {"received_at": sample.received_at}
                lot = self._lots[lot_code.lower()] = Lot(code=lot_code, crop=crop, **fields)
            if lot.locked_at and sample.lot != lot:
                raise DetailError(Holds.LOT, _("Lot %s has been signed, so no sample can join it.") % lot)
            sample.lot, sample.cultivar = lot, sample.cultivar or lot.cultivar
            sample.simulated |= lot.simulated
        return sample

    def detail_texts(self, sample: Sample) -> dict[str, str]:
        """Return the details that a sheet can change, as text by label."""
        return {
            _("Cultivar"): str(sample.cultivar or ""),
            _("Lot"): str(sample.lot or ""),
            _("Plot or group"): sample.group,
            _("Date received"): str(self.day_of(sample)),
        }

    def day_of(self, sample: Sample) -> date:
        return sample.received_at.astimezone(self._zone).date()

    def _new_sample(self, code: str, crop: Crop) -> Sample:
        if crop not in self._prototypes:
            self._prototypes[crop] = Sample(crop=crop, sieve_set=crop.sieve_set, **self._new_record_fields())
        sample = clone(self._prototypes[crop])
        sample.code = code
        return sample

    def _new_record_fields(self) -> dict[str, object]:
        return {"simulated": self._lab.simulated, "created_at": self._now, "received_at": self._now}

    def _crop_of(self, stored: Sample | None, lot: Lot | None, name: str) -> Crop:
        crop = self._named_crops.get(crop_key(name)) if name else None
        if name and not crop:
            raise DetailError(Holds.CROP, _("No crop is called “%s”. Add it under Setup.") % name)
        for holds, record in ((Holds.CROP, stored), (Holds.LOT, lot)):
            if record:
                record_crop = self._crops[record.crop_id]
                if crop and crop != record_crop:
                    names = {"origin": record, "its": record_crop, "crop": crop}
                    raise DetailError(holds, _("%(origin)s is %(its)s, not %(crop)s.") % names)
                crop = record_crop
        if not (crop := crop or self._crop):
            raise DetailError(
                "", _("Choose the crop of the new samples. If it is not listed, add it under Setup.")
            )
        return crop
