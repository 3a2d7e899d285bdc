"""Kernels that the lab keeps to show what each class looks like."""

from django.conf import settings
from django.db import models
from django.db.models import Exists, F, OuterRef, Q
from django.utils.translation import gettext_lazy as _

from grainqc.captures.models.extractions import Extraction, Label
from grainqc.samples.models import DefectClass


class ExampleKernelQuerySet(models.QuerySet["ExampleKernel"]):
    def valid(self) -> "ExampleKernelQuerySet":
        """Keep the examples whose kernel still has their class, by its own label or by its sorted tray."""
        labels = Label.objects.filter(
            capture=OuterRef("extraction__capture"), x=OuterRef("x"), y=OuterRef("y")
        )
        labelled = Exists(labels.filter(defect_class=OuterRef("defect_class")))
        on_tray = ~Exists(labels) & Q(extraction__capture__tray_class=F("defect_class"))
        return self.filter(labelled | on_tray, extraction__capture__archived=False)


class ExampleKernel(models.Model):
    """`extraction` and `row` give its picture. `x` and `y` find its label, also after measuring again."""

    defect_class = models.ForeignKey(DefectClass, models.CASCADE, related_name="+")
    extraction = models.ForeignKey(Extraction, models.CASCADE, related_name="+")
    row = models.PositiveIntegerField()
    x = models.PositiveIntegerField()
    y = models.PositiveIntegerField()
    by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    at = models.DateTimeField(auto_now_add=True)

    objects = ExampleKernelQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["extraction", "row"], name="one_example_per_object")]
        verbose_name = _("example kernel")
        verbose_name_plural = _("example kernels")

    def __str__(self) -> str:
        return f"{self.defect_class}: {self.extraction}, {self.row}"
