"""API views for specifications, deliveries, verdicts, certificates and the worklist."""

import io
from typing import Any

from django.http import FileResponse
from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.response import Response

from analysis.errors import BadInputError
from grainqc.accounts.authentication import current_user
from grainqc.certificates.api.serializers import (
    CertificateSerializer,
    DeliveredSerializer,
    DeliverySerializer,
    DrawnSerializer,
    PdfSerializer,
    ReopenSerializer,
    SampleResultSerializer,
    SampleVerdictSerializer,
    SignedManySerializer,
    SignManySerializer,
    SignSerializer,
    SpecificationSerializer,
    TermsSerializer,
    TracedCertificateSerializer,
    UsualSpecificationSerializer,
    VerdictSerializer,
    VersionSerializer,
    WaitingSerializer,
    WithdrawSerializer,
)
from grainqc.certificates.models import (
    Certificate,
    Specification,
    SpecificationVersion,
    UsualSpecification,
    Zone,
)
from grainqc.certificates.pdf import sample_label_pdf, void_certificate_pdf
from grainqc.certificates.selectors.results import sample_results
from grainqc.certificates.selectors.settlement import settled_certificate
from grainqc.certificates.selectors.verdicts import WAITING_LOTS, compute_verdict, sample_panel, signing_role
from grainqc.certificates.services.corrections import cancel_reopening, reopen_lot, withdraw_certificate
from grainqc.certificates.services.lots import (
    PAGE_REFRESH_BUDGET_S,
    refresh_worklist,
    register_delivery,
    set_lot_terms,
)
from grainqc.certificates.services.signing import Concession, sign_lot, sign_lots
from grainqc.certificates.services.specifications import publish_specification_version
from grainqc.common.api import RecordViewSet, ViewSet, validate_data
from grainqc.common.exports import attachment_response
from grainqc.common.roles import Role
from grainqc.common.storage import stored_path
from grainqc.samples.models import Lab, Lot, Sample
from grainqc.samples.supplier_names import SupplierNames

PDF_RESPONSE = {(200, "application/pdf"): OpenApiTypes.BINARY}


class IgnoreAcceptHeader(DefaultContentNegotiation):
    """Ignore the `Accept` header.

    Only JSON has a renderer (for errors), so a client that asks for a PDF would otherwise be refused.
    """

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        return renderers[0], renderers[0].media_type


def _inline_pdf(content: Any, name: str) -> FileResponse:
    return attachment_response(content, f"{name}.pdf", inline=True)


class VersionViewSet(ViewSet, mixins.CreateModelMixin, viewsets.ReadOnlyModelViewSet):
    """Versions of specifications. A version never changes: posting one adds the specification's next."""

    queryset = SpecificationVersion.objects.select_related("created_by").prefetch_related(
        "limits__analyte", "limits__classes"
    )
    serializer_class = VersionSerializer
    filterset_fields = ("specification", "number")
    ordering_fields = ("id", "effective_from")
    editor = Role.MANAGER

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = publish_specification_version(
            by=current_user(self.request), **serializer.validated_data
        )


class CertificateViewSet(ViewSet, viewsets.ReadOnlyModelViewSet):
    queryset = Certificate.objects.select_related("withdrawn_by").prefetch_related(
        "results", "predictions", "model_versions"
    )
    filterset_fields = (
        *("outcome", "current", "supplier", "crop", "cultivar", "lot", "model_versions"),
        "number",
        "sample",
    )
    search_fields = ("number", "lot__code", "sample__code", "supplier__name")
    ordering_fields = ("id", "number", "signed_at", "received_at")
    editor = Role.MANAGER

    def get_serializer_class(self) -> Any:
        listed = self.action == "list"
        return CertificateSerializer if listed else TracedCertificateSerializer

    @extend_schema(parameters=[PdfSerializer], responses=PDF_RESPONSE)
    @action(detail=True, filter_backends=[], content_negotiation_class=IgnoreAcceptHeader)
    def pdf(self, request: Request, pk: int) -> FileResponse:
        """The PDF that was made at signing. That of a withdrawn certificate is marked as void."""
        certificate, given = self.get_object(), validate_data(PdfSerializer, request.query_params)
        if certificate.withdrawn_at and not given["as_signed"]:
            return _inline_pdf(io.BytesIO(void_certificate_pdf(certificate)), f"{certificate}-{_('VOID')}")
        return _inline_pdf(stored_path(certificate.pdf_sha256).open("rb"), certificate.number)

    @extend_schema(request=WithdrawSerializer, responses=TracedCertificateSerializer)
    @action(detail=True, methods=["post"], filter_backends=[])
    def withdraw(self, request: Request, pk: int) -> Response:
        """Make a certificate void. Its lot is unsigned again, and no longer payable."""
        certificate, given = self.get_object(), validate_data(WithdrawSerializer, request.data)
        withdraw_certificate(certificate, current_user(request), **given)
        return self.retrieve(request)


class LotDecisionViewSet(ViewSet):
    queryset = Lot.objects.all()
    filter_backends = ()
    editor = Role.MANAGER

    @extend_schema(responses=VerdictSerializer)
    @action(detail=True)
    def verdict(self, request: Request, pk: int) -> Response:
        """The verdict on an unsigned lot, or what a signed lot's certificate says."""
        lot = self.get_object()
        if signed := lot.locked_at and settled_certificate(lot):
            signed.payable_tonnes = signed.settled_tonnes  # the lot may have been weighed since
        return Response(VerdictSerializer(signed or compute_verdict(lot)).data)

    @extend_schema(request=TermsSerializer, responses=VerdictSerializer)
    @action(detail=True, methods=["patch"])
    def terms(self, request: Request, pk: int) -> Response:
        """Choose the lot's governing sample, its specification, or both."""
        set_lot_terms(self.get_object(), **validate_data(TermsSerializer, request.data))
        return self.verdict(request, pk)

    @extend_schema(request=SignSerializer, responses={201: CertificateSerializer})
    @action(detail=True, methods=["post"], editor=Role.TECHNICIAN)
    def sign(self, request: Request, pk: int) -> Response:
        """Freeze the results and issue the certificate. With a reason, the lot is accepted by concession."""
        signing_role().require(request.user)
        lot, given = self.get_object(), validate_data(SignSerializer, request.data)
        seen, ended = given.pop("seen"), given.pop("end_concession")
        terms = {name.removeprefix("concession_"): value for name, value in given.items()}
        if terms and "reason" not in terms:
            raise BadInputError(_("A concession needs a reason."))
        concession = Concession(**terms) if terms else None
        certificate = sign_lot(lot, current_user(request), seen, concession, end_concession=ended)
        return Response(CertificateSerializer(certificate, context={"request": request}).data, 201)

    @extend_schema(request=ReopenSerializer, responses=DrawnSerializer)
    @action(detail=True, methods=["post"])
    def reopen(self, request: Request, pk: int) -> Response:
        """Allow a correction or a retest. Signing again issues the replacement."""
        lot, given = self.get_object(), validate_data(ReopenSerializer, request.data)
        sample = reopen_lot(lot, current_user(request), **given)
        return Response(DrawnSerializer(sample).data)

    @extend_schema(request=None, responses=VerdictSerializer)
    @action(detail=True, methods=["post"], url_path="cancel-reopening")
    def cancel_reopening(self, request: Request, pk: int) -> Response:
        """Lock a reopened lot again under its certificate, if nothing that it rests on has changed."""
        cancel_reopening(self.get_object(), current_user(request))
        return self.verdict(request, pk)


class DeliveryViewSet(ViewSet):
    queryset = Lot.objects.none()

    @extend_schema(request=DeliverySerializer, responses={201: DeliveredSerializer})
    def create(self, request: Request) -> Response:
        """Add a lot with its first sample."""
        given = validate_data(DeliverySerializer, request.data)
        similar = [supplier.name for supplier in SupplierNames().similar(given["supplier"])]
        sample = register_delivery(**given)
        return Response({**DrawnSerializer(sample).data, "similar_suppliers": similar}, 201)


class SampleDecisionViewSet(ViewSet):
    queryset = Sample.objects.all()
    filter_backends = ()

    @extend_schema(responses=SampleVerdictSerializer)
    @action(detail=True)
    def verdict(self, request: Request, pk: int) -> Response:
        """The verdict shown at the top of the sample's page, even if the sample governs no lot."""
        panel = sample_panel(self.get_object())
        payload = {
            "zone": panel.zone if panel else Zone.INCOMPLETE,
            "sentences": panel.sentences if panel else [],
            "results": [result for result, _url in panel.rows] if panel else [],
        }
        return Response(SampleVerdictSerializer(payload).data)

    @extend_schema(responses=SampleResultSerializer(many=True))
    @action(detail=True, pagination_class=None)
    def results(self, request: Request, pk: int) -> Response:
        """Every lab value, prediction, sieve result, trait and defect share of the sample, in one form."""
        return Response(SampleResultSerializer(sample_results(self.get_object()), many=True).data)

    @extend_schema(responses=PDF_RESPONSE)
    @action(detail=True, url_path="qr-label", content_negotiation_class=IgnoreAcceptHeader)
    def qr_label(self, request: Request, pk: int) -> FileResponse:
        """A label of 89 × 36 mm, whose QR code opens the sample."""
        sample = self.get_object()
        link = request.build_absolute_uri(Lab.current().site_url + sample.get_absolute_url())
        return _inline_pdf(io.BytesIO(sample_label_pdf(sample, link)), sample.code)


class WorklistViewSet(ViewSet, mixins.ListModelMixin):
    """The unsigned lots, and what each waits for."""

    queryset = WAITING_LOTS
    serializer_class = WaitingSerializer
    filterset_fields = ("stage", "verdict")
    search_fields = ("lot__code",)
    ordering_fields = ("received_at",)

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        refresh_worklist(PAGE_REFRESH_BUDGET_S)
        return super().list(request, *args, **kwargs)

    @extend_schema(request=SignManySerializer, responses=SignedManySerializer)
    @action(detail=False, methods=["post"])
    def sign(self, request: Request) -> Response:
        """Sign many lots. One that cannot be signed does not stop the others."""
        signing_role().require(request.user)
        seen = {
            given["lot"]: given["seen"] for given in validate_data(SignManySerializer, request.data)["lots"]
        }
        signed, refusals = sign_lots(seen, current_user(request))
        refused = [{"lot": lot.pk, "detail": reason} for lot, reason in refusals.items()]
        answer = {"signed": signed, "refused": refused}
        return Response(SignedManySerializer(answer, context={"request": request}).data)


class SpecificationViewSet(RecordViewSet):
    queryset = Specification.objects.all()
    serializer_class = SpecificationSerializer
    filterset_fields = ("crop", "name", "archived")
    search_fields = ("name",)
    editor = Role.MANAGER


class UsualSpecificationViewSet(RecordViewSet):
    queryset = UsualSpecification.objects.all()
    serializer_class = UsualSpecificationSerializer
    filterset_fields = ("supplier", "specification", "archived")
    search_fields = ("supplier__name", "specification__name")
    editor = Role.TECHNICIAN
