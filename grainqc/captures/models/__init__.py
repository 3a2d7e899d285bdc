from grainqc.captures.models.batches import Batch
from grainqc.captures.models.captures import Capture, CaptureFile, Receipt
from grainqc.captures.models.examples import ExampleKernel
from grainqc.captures.models.extractions import Extraction, Label
from grainqc.captures.models.instruments import MAX_DPI, MIN_DPI, Instrument, PipelineMixin, ReferenceFile

__all__ = [
    "MAX_DPI",
    "MIN_DPI",
    "Batch",
    "Capture",
    "CaptureFile",
    "ExampleKernel",
    "Extraction",
    "Instrument",
    "Label",
    "PipelineMixin",
    "Receipt",
    "ReferenceFile",
]
