"""Build the samples, cultivars and lots that a sheet describes. Nothing is written here."""

from collections.abc import Sequence
from copy import copy
from datetime import date, datetime, time
from zoneinfo import ZoneInfo

from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.errors import BadInputError
from analysis.readers.tables import normalise_text
from grainqc.common.bulk import clone_unsaved
from grainqc.common.caseless import CaselessIndex, fold
from grainqc.samples.imports.columns import crop_key
from grainqc.samples.imports.headings import Catalogue
from grainqc.samples.imports.roles import ColumnRole, SheetColumn
from grainqc.samples.imports.rows import SheetRow
from grainqc.samples.models import Crop, Cultivar, Lab, Lot, Sample
from grainqc.samples.selectors import lots_by_code, zero_padded_codes

NO_CULTIVAR = {"unknown", "none", "?"}


class SampleDetailError(BadInputError):
    """An error in a sample's details. `holds` is the role of the column at fault, if any."""

    def __init__(self, holds: str, message: str) -> None:
        super().__init__(message)
        self.holds = holds


class SampleBuilder:
    """Builds unsaved samples from a sheet's crop, cultivar, lot, plot, attributes and date.

    It also builds the unsaved cultivars and lots that they need.
    """

    def __init__(
        self,
        codes: Sequence[str],
        columns: Sequence[SheetColumn],
        crop: Crop | None,
        catalogue: Catalogue,
    ) -> None:
        self._crop, self._crops = crop, catalogue.crops
        self._updates_dates = any(column.holds == ColumnRole.RECEIVED for column in columns)
        self._attributes = [column for column in columns if column.attribute]
        self._lab, self._now = Lab.current(), timezone.now()
        self._zone = ZoneInfo(self._lab.time_zone)
        self._named_crops = {crop_key(crop.name): crop for crop in self._crops.values()}
        self._cultivars: dict[tuple[int, str], Cultivar] = {}
        self._lots, self._new_lots = CaselessIndex[Lot]("code"), CaselessIndex[Lot]("code")
        self._prototypes: dict[Crop, Sample] = {}
        self._padded = zero_padded_codes() if any(map(str.isdecimal, codes)) else {}

    def prepare(self, rows: Sequence[SheetRow]) -> None:
        """Read the stored cultivars and lots for these rows. Those that earlier rows would add stay known."""
        self._cultivars = {key: each for key, each in self._cultivars.items() if not each.pk}
        self._cultivars |= {(each.crop_id, _name_key(each.name)): each for each in Cultivar.objects.all()}
        self._lots = lots_by_code(
            {row.details[ColumnRole.LOT] for row in rows if ColumnRole.LOT in row.details}
        )

    def build(self, code: str, stored: Sample | None, named: dict[str, str], day: date | None) -> Sample:
        """Return the sample as it would be after the import. A blank cell keeps the stored detail."""
        if not stored and code in self._padded:
            message = _(
                "Sample %(padded)s exists, so %(code)s may have lost its leading zeros. Check the code."
            )
            raise SampleDetailError(ColumnRole.SAMPLE, message % {"padded": self._padded[code], "code": code})
        try:
            lot_code = named.get(ColumnRole.LOT, "")
            lot = self._lots.get(lot_code) or self._new_lots.get(lot_code)
        except BadInputError as error:
            raise SampleDetailError(ColumnRole.LOT, str(error)) from None
        crop = self._crop_of(stored, lot, named.get(ColumnRole.CROP, ""))
        sample = copy(stored) or self._new_sample(code, crop)
        sample.group = named.get(ColumnRole.GROUP, sample.group)
        given = {column.attribute: named[column.role] for column in self._attributes if column.role in named}
        sample.attributes = sample.attributes | given
        if day and (self._updates_dates or not stored) and day != self.day_of(sample):
            sample.received_at = datetime.combine(day, time(12), self._zone)
        if (name := named.get(ColumnRole.CULTIVAR)) and name.lower() not in NO_CULTIVAR:
            if (key := (crop.pk, _name_key(name))) not in self._cultivars:
                self._cultivars[key] = Cultivar(crop=crop, name=name, created_at=self._now)
            sample.cultivar = self._cultivars[key]
        if lot_code:
            if not lot:
                fields = self._new_record_fields() | {"received_at": sample.received_at}
                self._new_lots.add(lot := Lot(code=lot_code, crop=crop, **fields))
            if lot.locked_at and sample.lot != lot:
                raise SampleDetailError(
                    ColumnRole.LOT, _("Lot %s has been signed, so no sample can be added to it.") % lot
                )
            sample.lot, sample.cultivar = lot, sample.cultivar or lot.cultivar
            sample.simulated |= lot.simulated
        return sample

    def detail_texts(self, sample: Sample) -> dict[str, str]:
        """Return the details that a sheet can change, as text by label."""
        return {
            _("Variety"): str(sample.cultivar or ""),
            _("Lot"): str(sample.lot or ""),
            _("Plot or group"): sample.group,
            _("Date received"): str(self.day_of(sample)),
            **{f"“{one.label}”": sample.attributes.get(one.attribute, "") for one in self._attributes},
        }

    def day_of(self, sample: Sample) -> date:
        return sample.received_at.astimezone(self._zone).date()

    def _new_sample(self, code: str, crop: Crop) -> Sample:
        if crop not in self._prototypes:
            self._prototypes[crop] = Sample(crop=crop, sieve_set=crop.sieve_set, **self._new_record_fields())
        sample = clone_unsaved(self._prototypes[crop])
        sample.code = code
        return sample

    def _new_record_fields(self) -> dict[str, object]:
        return {"simulated": self._lab.simulated, "created_at": self._now, "received_at": self._now}

    def _crop_of(self, stored: Sample | None, lot: Lot | None, name: str) -> Crop:
        crop = self._named_crops.get(crop_key(name)) if name else None
        if name and not crop:
            raise SampleDetailError(ColumnRole.CROP, _("There is no crop “%s”. Add it under Setup.") % name)
        for holds, record in ((ColumnRole.CROP, stored), (ColumnRole.LOT, lot)):
            if record:
                record_crop = self._crops[record.crop_id]
                if crop and crop != record_crop:
                    names = {"origin": record, "its": record_crop, "crop": crop}
                    raise SampleDetailError(holds, _("%(origin)s is %(its)s, not %(crop)s.") % names)
                crop = record_crop
        if not (crop := crop or self._crop):
            raise SampleDetailError(
                "", _("Choose the crop of the new samples. If it is not listed, add it under Setup.")
            )
        return crop


def _name_key(name: str) -> str:
    return fold(normalise_text(name))
