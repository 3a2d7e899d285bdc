"""Batches: the captures that were sent together, so that they can be followed and undone together."""

from django.conf import settings
from django.db import models
from django.utils.translation import gettext as _

from grainqc.captures.models.captures import Capture
from grainqc.samples.models import Sample


class Batch(models.Model):
    """One drop of files on “Add many”, which can take several requests."""

    captures = models.ManyToManyField(Capture, related_name="+")
    new_samples = models.ManyToManyField(Sample, related_name="+", help_text="Those that it created.")
    sent_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    undone_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "batches"

    def __str__(self) -> str:
        return _("Batch %d") % self.pk
