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
    predicts="numbers",
    recipes=RECIPES,
    instruments=(
        InstrumentPreset("NIR spectrometer"),
        InstrumentPreset("Specim FX17", FX17_RANGE_NM, "FX17"),
    ),
    name_heading=None,
    find=Lazy("analysis.spectra.finding:find_files"),
    group=Lazy("analysis.spectra.grouping:group_files"),
    sort=Lazy("analysis.spectra.sorting:sort_files"),
    sensor=Lazy("analysis.spectra.capture:sensor_of"),
    check_references=Lazy("analysis.spectra.capture:check_references"),
    profile_references=Lazy("analysis.spectra.profiles:profiles_of"),
    check=Lazy("analysis.spectra.capture:check_source"),
    extract=Lazy("analysis.spectra.extraction:extract"),
    write_example=Lazy("analysis.simulate.rice:write_example"),
    cases=Lazy("analysis.spectra.pooling:pool"),
    aligned=Lazy("analysis.spectra.pooling:align"),
    read_cases=Lazy("analysis.spectra.tables:read_cases"),
    match=Lazy("analysis.spectra.resampling:onto_bands"),
    objections=Lazy("analysis.spectra.objections:objections"),
)
