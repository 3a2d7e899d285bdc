from analysis.pipeline import InstrumentPreset, Lazy, Pipeline
from analysis.spectra.bands import FX17_RANGE_NM
from analysis.spectra.naming import DATA_SUFFIXES, TABLE_SUFFIXES
from analysis.spectra.recipes import RECIPES
from analysis.spectra.spectrum_file import SUFFIX

PIPELINE = Pipeline(
    key="spectra",
    version=1,
    title="Cube or spectrum",
    row_name="seed",
    suffixes=(".hdr", *DATA_SUFFIXES, ".zip", *TABLE_SUFFIXES, SUFFIX),
    labelled="sample",
    recipes=RECIPES,
    checker=Lazy("analysis.spectra.capture:check_source"),
    extractor=Lazy("analysis.spectra.extraction:extract"),
    finder=Lazy("analysis.spectra.finding:find_files"),
    sorter=Lazy("analysis.spectra.sorting:sort_files"),
    grouper=Lazy("analysis.spectra.grouping:group_files"),
    identifier=Lazy("analysis.spectra.capture:sensor_of"),
    reference_checker=Lazy("analysis.spectra.capture:check_references"),
    matcher=Lazy("analysis.spectra.resampling:onto_bands"),
    objector=Lazy("analysis.spectra.objections:objections"),
    pooler=Lazy("analysis.spectra.pooling:pool"),
    aligner=Lazy("analysis.spectra.pooling:align"),
    predicts="numbers",
    table_reader=Lazy("analysis.spectra.tables:read_cases"),
    instruments=(
        InstrumentPreset("NIR spectrometer"),
        InstrumentPreset("Specim FX17", FX17_RANGE_NM, "FX17"),
    ),
    example=Lazy("analysis.simulate.rice:write_example"),
)
