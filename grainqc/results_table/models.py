"""A copy of every sample's results that SQL can sort and filter, and the views that people save."""

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from simple_history.models import HistoricalRecords

from grainqc.common.models import Record, case_insensitive_unique
from grainqc.samples.models import Sample


class Part(models.IntegerChoices):
    """The results that are computed together. A quick part never waits for a slow one."""

    LAB = 1, _("Lab values and sieves")
    PREDICTED = 2, _("Predictions")
    KERNELS = 3, _("Traits and defect shares")


class Cell(models.Model):
    """One result of one sample. It is only a copy: `refresh_cells` writes it, and backups leave it out."""

    sample = models.ForeignKey(
        Sample,
        models.DO_NOTHING,
        db_constraint=False,
        db_index=False,
        related_name="+",
        related_query_name="cell",
    )
    part = models.PositiveSmallIntegerField(choices=Part)
    key = models.CharField(max_length=80, help_text="A column's `cell_key`.")
    number = models.FloatField(null=True)
    text = models.CharField(max_length=100, blank=True, help_text="A category, or yes or no.")
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)
    source = models.CharField(max_length=20, help_text="measured, reviewed or predicted.")
    note = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["sample", "part"], name="cells_of_sample"),
            models.Index(fields=["key", "sample", "number", "text"], name="cells_of_column"),
        ]

    def __str__(self) -> str:
        return f"{self.sample_id}: {self.key}"


class StaleSample(models.Model):
    """One part of a sample's cells may be out of date. Database triggers add a row for each change.

    Rows are never updated, so writers do not wait for each other, and a change during a refresh is not lost.
    """

    sample_id = models.BigIntegerField()
    part = models.PositiveSmallIntegerField(choices=Part)

    class Meta:
        indexes = [models.Index(fields=["part", "sample_id"], name="stale_samples")]

    def __str__(self) -> str:
        return f"{self.sample_id}: {self.get_part_display()}"


class SavedView(Record):
    """A choice of columns, filters and chart, which everyone in the lab can open."""

    name = models.CharField(_("name"), max_length=100)
    query = models.TextField(_("query"), blank=True, max_length=8000, help_text="Of the Results page's URL.")

    history = HistoricalRecords()

    class Meta:
        ordering = ["name"]
        constraints = [case_insensitive_unique("name", name="saved_view_name")]
        verbose_name = _("saved view")
        verbose_name_plural = _("saved views")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return f"{reverse('results')}?{self.query}"
