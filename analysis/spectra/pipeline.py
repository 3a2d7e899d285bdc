"""The declaration of the spectra pipeline and its recipes."""

from analysis.pipeline import InstrumentPreset, Lazy, Option, Pipeline, Recipe
from analysis.spectra.bands import FX17_RANGE_NM
from analysis.spectra.extraction import SPECTRUM_SUFFIX
from analysis.spectra.file_names import DATA_SUFFIXES, TABLE_SUFFIXES

PRETREATMENT_OPTIONS = (
    Option("scatter", "Scatter correction", "Leave empty for none.", choices=("snv", "msc")),
    Option(
        "window", "Savitzky-Golay window", "An odd number of bands. Leave empty for no smoothing.", 3, 101
    ),
    Option("derivative", "Savitzky-Golay derivative", "Over 9 bands unless a window is given.", 0, 2),
)
PLSR_OPTIONS = (
    Option("components", "Components", "Leave empty to choose by cross-validation.", 1, 40),
    *PRETREATMENT_OPTIONS,
)

RECIPES: tuple[Recipe, ...] = (
    Recipe(
        "auto",
        "Combines several methods. Best for most data.",
        Lazy("analysis.spectra.auto:Auto"),
    ),
    Recipe(
        "plsr",
        "Partial least squares, one model for each analyte.",
        Lazy("analysis.spectra.plsr:Plsr"),
        PLSR_OPTIONS,
    ),
    Recipe(
        "plsr-multi",
        "Partial least squares, one model for all analytes.",
        Lazy("analysis.spectra.plsr:PlsrMulti"),
        PLSR_OPTIONS,
    ),
    Recipe(
        "svr",
        "Support vector regression, with settings for each analyte.",
        Lazy("analysis.spectra.svr:Svr"),
        PRETREATMENT_OPTIONS,
    ),
    Recipe(
        "svr-multi",
        "Support vector regression, with the same settings for all analytes.",
        Lazy("analysis.spectra.svr:SvrMulti"),
        PRETREATMENT_OPTIONS,
    ),
    Recipe(
        "bpnn",
        "A neural network with one hidden layer, one for each analyte.",
        Lazy("analysis.spectra.networks:Bpnn"),
        PRETREATMENT_OPTIONS,
    ),
    Recipe(
        "bpnn-multi",
        "A neural network with one hidden layer, one for all analytes.",
        Lazy("analysis.spectra.networks:BpnnMulti"),
        PRETREATMENT_OPTIONS,
    ),
    Recipe(
        "cnn",
        "A convolutional neural network, one for each analyte.",
        Lazy("analysis.spectra.networks:Cnn"),
        PRETREATMENT_OPTIONS,
    ),
    Recipe(
        "cnn-multi",
        "A convolutional neural network, one for all analytes.",
        Lazy("analysis.spectra.networks:CnnMulti"),
        PRETREATMENT_OPTIONS,
    ),
)

PIPELINE = Pipeline(
    key="spectra",
    version=1,
    title="Cube or spectrum",
    row_name="seed",
    suffixes=(".hdr", *DATA_SUFFIXES, ".zip", *TABLE_SUFFIXES, SPECTRUM_SUFFIX),
    labelled="sample",
    predicts="numbers",
    recipes=RECIPES,
    instruments=(
        InstrumentPreset("NIR spectrometer"),
        InstrumentPreset("Specim FX17", FX17_RANGE_NM, "FX17"),
    ),
    name_heading=None,
    find_files=Lazy("analysis.spectra.file_names:find_files"),
    group_files=Lazy("analysis.spectra.sorting:group_files"),
    assemble_captures=Lazy("analysis.spectra.sorting:sort_files"),
    sensor=Lazy("analysis.spectra.capture:detect_sensor"),
    check_references=Lazy("analysis.spectra.capture:check_references"),
    profile_references=Lazy("analysis.spectra.capture:reference_profiles"),
    check=Lazy("analysis.spectra.capture:check_source"),
    extract=Lazy("analysis.spectra.extraction:extract"),
    write_example=Lazy("analysis.simulate.rice:write_example"),
    build_cases=Lazy("analysis.spectra.bands:mean_spectrum_of"),
    align_features=Lazy("analysis.spectra.bands:align_spectra"),
    read_cases=Lazy("analysis.spectra.tables:read_spectra_cases"),
    match_columns=Lazy("analysis.spectra.resampling:resample_to_model"),
    prediction_checks=Lazy("analysis.spectra.prediction_checks:check_predictions"),
)
