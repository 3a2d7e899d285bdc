"""Registers (list, detail, form and history pages) of this app's records, and the list of sheet imports."""

from django.db.models import Q
from django.utils.translation import gettext_lazy
from django.utils.translation import gettext_lazy as _

from grainqc.common.listing import ListAction, Listing
from grainqc.common.register import Register
from grainqc.common.roles import Role
from grainqc.samples.api.views import (
    AnalyteViewSet,
    AttributeViewSet,
    CropViewSet,
    CultivarViewSet,
    DefectClassViewSet,
    LabViewSet,
    LotViewSet,
    SampleViewSet,
    SieveSetViewSet,
    SizeFractionViewSet,
    SupplierViewSet,
)
from grainqc.samples.attribute_pages import SampleForm, SampleListing
from grainqc.samples.forms import LabForm, LotForm
from grainqc.samples.models import (
    Analyte,
    Attribute,
    Crop,
    Cultivar,
    DefectClass,
    Lab,
    Lot,
    Sample,
    SheetImport,
    SieveSet,
    SizeFraction,
    Supplier,
)
from grainqc.samples.supplier_forms import SupplierForm

OF_ARCHIVED_CROP = Q(crop__archived=True)
HIDDEN_SIEVE_SETS = SieveSet.objects.filter(OF_ARCHIVED_CROP).exclude(crop__archived=False)


UPLOAD_SHEET_ACTION = ListAction(gettext_lazy("Import a sheet"), "sheetimport-new", Role.TECHNICIAN)

sample_register = Register(
    "samples",
    SampleListing(
        Sample.objects.all(),
        columns=("code", "crop", "cultivar", "lot", "group", "received_at"),
        search=("code", "group", "lot__code"),
        filters=("crop", "cultivar", "lot"),
        empty=_("Add a sample, then type its masses and drop its scans on its page."),
    ),
    viewset=SampleViewSet,
    form=SampleForm,
    detail_template=None,
)
# `certificates` adds the verdict columns to this register, and routes its pages.
base_lot_register = Register(
    "lots",
    Listing(
        Lot.objects.all(),
        columns=("code", "supplier", "crop", "cultivar", "crop_year", "tonnes", "vehicle", "received_at"),
        search=LotViewSet.search_fields,
        filters=("supplier", "crop", "cultivar", "crop_year"),
        empty=_("Register a delivery. This adds its lot and its first sample."),
    ),
    viewset=LotViewSet,
    form=LotForm,
    detail_template=None,
)
supplier_register = Register(
    "suppliers",
    Listing(
        Supplier.objects.all(),
        columns=("name", "address", "email"),
        search=("name", "address"),
        empty=_("Add the growers and merchants who deliver to you."),
    ),
    viewset=SupplierViewSet,
    form=SupplierForm,
    members=("usual_specifications",),
    detail_template=None,
)
crop_register = Register(
    "crops",
    Listing(
        Crop.objects.all(),
        columns=("name", "sieve_set"),
        search=("name",),
        empty=_("Add the crops that you test."),
    ),
    viewset=CropViewSet,
    members=("defect_classes", "cultivars"),
)
cultivar_register = Register(
    "cultivars",
    Listing(
        Cultivar.objects.all(),
        columns=("name", "crop", "type"),
        search=("name", "type"),
        filters=("crop",),
        empty=_("Add the varieties that you receive, so that you can compare their results."),
        also_archived=OF_ARCHIVED_CROP,
    ),
    viewset=CultivarViewSet,
)
defect_class_register = Register(
    "defect-classes",
    Listing(
        DefectClass.objects.all(),
        columns=("name", "crop", "position", "is_sound"),
        search=("name",),
        filters=("crop",),
        empty=_("Add the classes that you sort kernels into."),
        also_archived=OF_ARCHIVED_CROP,
    ),
    viewset=DefectClassViewSet,
    detail_template="workbench/defect_class.html",
)
sieve_set_register = Register(
    "sieve-sets",
    Listing(
        SieveSet.objects.all(),
        columns=("name", "tolerance_percent"),
        search=("name",),
        empty=_("Add a sieve set, then its size fractions, and choose it for a crop."),
        also_archived=Q(pk__in=HIDDEN_SIEVE_SETS),
    ),
    viewset=SieveSetViewSet,
    members=("fractions",),
)
fraction_register = Register(
    "fractions",
    Listing(
        SizeFraction.objects.all(),
        columns=("name", "sieve_set", "aperture_mm", "counts_as"),
        search=("name",),
        filters=("sieve_set",),
        empty=_("Add a fraction for each sieve, and one for the pan."),
        also_archived=Q(sieve_set__in=HIDDEN_SIEVE_SETS),
    ),
    viewset=SizeFractionViewSet,
)
analyte_register = Register(
    "analytes",
    Listing(
        Analyte.objects.all(),
        columns=("key", "name", "kind", "unit", "basis", "minimum", "maximum", "crop"),
        search=("key", "name"),
        filters=("kind", "crop"),
        empty=_("Add what your lab measures."),
        also_archived=OF_ARCHIVED_CROP,
    ),
    viewset=AnalyteViewSet,
)
attribute_register = Register(
    "attributes",
    Listing(
        Attribute.objects.all(),
        columns=("name", "key"),
        search=("name", "key"),
        empty=_("Add what you note about samples, such as site, year or block. A sheet can add them too."),
    ),
    viewset=AttributeViewSet,
)
lab_register = Register(
    "labs",
    Listing(Lab.objects.all(), columns=("name", "time_zone"), search=("name",), empty=""),
    viewset=LabViewSet,
    form=LabForm,
)

REGISTERS = (
    sample_register,
    supplier_register,
    crop_register,
    cultivar_register,
    defect_class_register,
    sieve_set_register,
    fraction_register,
    analyte_register,
    attribute_register,
)

sheet_import_listing = Listing(
    SheetImport.objects.defer("columns", "left_out", "preview", "journal"),
    columns=("name", "status", "created_at", "uploaded_by", "imported_at"),
    search=("name",),
    filters=("status",),
    empty=gettext_lazy(
        "Upload a sheet of lab values. You see what it would change before anything is stored."
    ),
    actions=(UPLOAD_SHEET_ACTION,),
)
