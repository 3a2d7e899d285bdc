from decimal import Decimal
from itertools import zip_longest
from typing import Any

from django import forms
from django.core.validators import EMPTY_VALUES
from django.db.models import Q
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from analysis.pipeline import declared_traits
from grainqc.certificates.api.serializers import MAX_BANDS, MAX_LIMITS
from grainqc.certificates.models import Limit, Specification, SpecificationVersion
from grainqc.certificates.services.lots import DELIVERY_LOT_FIELDS
from grainqc.certificates.services.specifications import BOUND_FIELDS
from grainqc.common.forms import RecordForm, form_field
from grainqc.common.models import trim_decimal
from grainqc.samples.models import Analyte, Crop, Cultivar, Lot, SizeFraction
from grainqc.samples.supplier_forms import new_supplier_field

Kind = Limit.Kind
DECIMAL_FIELDS = (*BOUND_FIELDS, "deduction_percent")
PLAIN_FIELDS = ("name", "basis", "expected", "decimals", "per_unit", "required")


class DeliveryForm(forms.Form):
    supplier = forms.CharField(
        label=_("Supplier"),
        max_length=200,
        widget=forms.TextInput({"list": "suppliers", "autofocus": True, "autocomplete": "off"}),
        help_text=_("Choose a supplier, or type a new name."),
    )
    new_supplier = new_supplier_field()
    specification = forms.ModelChoiceField(
        Specification.objects.filter(archived=False, crop__archived=False),
        label=_("Specification"),
        required=False,
        empty_label=_("Usual for this supplier"),
    )
    field_order = [
        "supplier",
        "new_supplier",
        "vehicle",
        "crop",
        "cultivar",
        "specification",
        "crop_year",
        *Lot.YARD_FIELDS,
    ]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields |= forms.fields_for_model(Lot, list(DELIVERY_LOT_FIELDS), formfield_callback=form_field)
        self.fields["code"].required = False
        self.fields["code"].label = _("Lot code")
        self.fields["code"].help_text = _("Leave empty to use today's next number.")
        self.fields["crop"].help_text = ""
        self.fields["tonnes"].label = _("Net (t)")
        self.fields["tonnes"].help_text = _("You can also enter the weights after signing.")
        self.fields["cultivar"].help_text = format_html(
            '<a href="{}">{}</a>', reverse("cultivar-new"), _("Add a variety")
        )
        crops = Crop.objects.filter(archived=False)
        offered = {"crop": crops, "cultivar": Cultivar.objects.filter(archived=False, crop__in=crops)}
        for name, queryset in offered.items():
            self.fields[name].queryset = queryset  # type: ignore[attr-defined]
        if len(crops) == 1:
            self.fields["crop"].widget = forms.HiddenInput()
        self.order_fields(self.field_order)


class WeightsForm(RecordForm):
    """Shows a lot's yard fields. The page sends them to the API."""

    seen_revision = None  # type: ignore[assignment]

    class Meta(RecordForm.Meta):
        model = Lot
        fields = Lot.YARD_FIELDS
        labels = {"tonnes": _("Net (t)")}

    def __init__(self, lot: Lot, editable: bool) -> None:
        super().__init__(instance=lot)
        certified = lot.certified_fields()
        for name, field in self.fields.items():
            field.disabled = name in certified or not editable
            field.help_text = _("Printed on the certificate.") if name in certified else ""


class VersionForm(forms.ModelForm):
    based_on = forms.IntegerField(widget=forms.HiddenInput)

    class Meta:
        model = SpecificationVersion
        fields = ("effective_from", "rounding", "least_kernels", "least_grams", "price_per_tonne", "notes")
        formfield_callback = form_field


class LimitSubjects:
    """Everything that a limit for one crop can apply to: analytes, size fractions, defect classes and traits.

    Each subject has a key, whose prefix tells the page which inputs to show.
    """

    def __init__(self, crop: Crop, limits: list[Limit]) -> None:
        used = Q(pk__in=[limit.analyte_id for limit in limits if limit.analyte_id])
        offered = Q(crop=None) | Q(crop=crop), Q(archived=False, scope=Analyte.Scope.SAMPLE)
        analytes = Analyte.objects.filter(Q(*offered) & ~Q(unit="g") | used)
        sieves = Q(sieve_set=crop.sieve_set_id or 0) | Q(pk__in=[limit.fraction_id or 0 for limit in limits])
        kinds = (Kind.FULL, Kind.SCREENINGS, Kind.MASS, Kind.COUNT)
        named: list[tuple[Any, dict[str, Any]]] = [
            *((analyte.heading, {"kind": Kind.ANALYTE, "analyte": analyte}) for analyte in analytes),
            *((kind.label, {"kind": kind}) for kind in kinds),
            *((f.name, {"kind": Kind.FRACTION, "fraction": f}) for f in SizeFraction.objects.filter(sieves)),
            *(
                (
                    f"{_(trait.name)} ({trait.unit})" if trait.unit else _(trait.name),
                    {"kind": Kind.TRAIT, "trait": key},
                )
                for key, trait in declared_traits().items()
                if trait.comparable
            ),
        ]
        self.fields = {self.key_of(Limit(**fields)): fields for _name, fields in named}
        self.choices = [("", "–"), *zip(self.fields, (name for name, _fields in named), strict=True)]
        summed = [class_id for limit in limits for class_id in limit.class_ids]
        self.classes = {
            defect.pk: defect
            for defect in crop.defect_classes.filter(Q(archived=False, is_sound=False) | Q(pk__in=summed))
        }

    @staticmethod
    def key_of(limit: Limit) -> str:
        if limit.sums_classes:
            return f"classes:{limit.kind}"
        if limit.trait:
            return limit.factor
        if not (analyte := limit.analyte):
            return f"sieve:{limit.fraction_id or limit.kind}"
        prefix = "choice" if analyte.kind != Analyte.Kind.NUMBER else "basis" if analyte.basis else "number"
        return f"{prefix}:{analyte.key}"


class BandsWidget(forms.Widget):
    """Any number of pairs of inputs: where a band ends, and what it deducts."""

    template_name = "certificates/bands_widget.html"

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[tuple[str, str]]:
        pairs = zip_longest(data.getlist(f"{name}-to"), data.getlist(f"{name}-percent"), fillvalue="")
        return [pair for pair in pairs if any(pair)]

    def format_value(self, value: Any) -> Any:
        return value or []


class BandsField(forms.Field):
    widget = BandsWidget

    def to_python(self, value: Any) -> list[dict[str, Decimal]]:
        if len(value) > MAX_BANDS:
            raise forms.ValidationError(_("A limit can have %d deduction bands at most.") % MAX_BANDS)
        if not all(map(all, value)):
            raise forms.ValidationError(_("Fill in both boxes of each deduction band."))
        end = forms.DecimalField(max_digits=15, decimal_places=6)
        deduction = forms.DecimalField(min_value=0, max_value=100, decimal_places=2)
        return [{"to": end.clean(to), "deduction_percent": deduction.clean(percent)} for to, percent in value]


class LimitForm(forms.Form):
    subject = forms.ChoiceField(label=_("Limit on"), required=False)
    classes = forms.TypedMultipleChoiceField(coerce=int, required=False, widget=forms.CheckboxSelectMultiple)
    bands = BandsField(required=False)

    def __init__(self, *args: Any, subjects: LimitSubjects, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.subjects = subjects
        self.fields |= forms.fields_for_model(Limit, [*PLAIN_FIELDS, *DECIMAL_FIELDS])
        self.fields["decimals"].initial = self.fields["deduction_percent"].initial = None
        self.fields["subject"].choices = subjects.choices  # type: ignore[attr-defined]
        self.fields["classes"].choices = list(subjects.classes.items())  # type: ignore[attr-defined]
        self.fields["name"].widget.attrs["placeholder"] = _("Name (optional)")
        for name, field in self.fields.items():
            field.required, field.help_text = False, ""
            if name not in ("classes", "bands"):
                field.widget.attrs["aria-label"] = field.label

    @staticmethod
    def initial_of(limit: Limit) -> dict[str, Any]:
        figures = {
            name: trim_decimal(figure)
            for name in DECIMAL_FIELDS
            if (figure := getattr(limit, name)) is not None
        }
        if not limit.deduction_percent:
            del figures["deduction_percent"]
        if limit.bands:  # they show where the deduct zone ends
            figures = {name: figure for name, figure in figures.items() if not name.startswith("deduct_")}
        chosen = {
            "subject": LimitSubjects.key_of(limit),
            "classes": limit.class_ids,
            "bands": [[f"{trim_decimal(figure):f}" for figure in band] for band in limit.bands],
        }
        plain = {name: getattr(limit, name) for name in PLAIN_FIELDS}
        if limit.name == limit.automatic_name(limit.classes.all()):
            del plain["name"]
        return chosen | figures | plain

    def clean(self) -> None:
        given = self.cleaned_data
        typed = (given.get(name) for name in ("name", "expected", "classes", "bands", *DECIMAL_FIELDS))
        if given.get("subject") == "" and any(value not in EMPTY_VALUES for value in typed):
            self.add_error("subject", _("Choose what this limit is for, or tick “Remove”."))

    def limit(self) -> dict[str, Any] | None:
        """Return the row as `Limit` fields, or None if it is empty or to be removed.

        Inputs that the page hides for this subject are left out.
        """
        given = dict(self.cleaned_data)
        if given.pop("DELETE", False) or not (key := given.pop("subject", "")):
            return None
        given["classes"] = [self.subjects.classes[class_id] for class_id in given["classes"]]
        only_for = {"classes": "classes", "basis": "basis", "expected": "choice"}
        hidden = {name for name, start in only_for.items() if not key.startswith(start)}
        hidden |= {*BOUND_FIELDS, "per_unit", "decimals", "bands"} if key.startswith("choice") else set()
        kept = {name: value for name, value in given.items() if name not in hidden and value is not None}
        return kept | self.subjects.fields[key]


LimitFormSet = forms.formset_factory(
    LimitForm, extra=1, can_delete=True, max_num=MAX_LIMITS, validate_max=True
)
