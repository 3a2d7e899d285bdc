from analysis.kernels.titles import TITLES
from analysis.pipeline import PICTURE_SUFFIXES, InstrumentPreset, Lazy, Option, Pipeline, Recipe

PIPELINE = Pipeline(
    key="kernels",
    version=1,
    title="Kernel scan",
    row_name="kernel",
    suffixes=PICTURE_SUFFIXES,
    labelled="object",
    recipes=(
        Recipe(
            "auto",
            "Small networks and boosted trees on all descriptors, made robust to differences between scans.",
            Lazy("analysis.kernels.auto:Auto"),
        ),
        Recipe(
            "pca-mlp",
            "Principal components, then the best of 30 one-hidden-layer networks.",
            Lazy("analysis.kernels.pca_mlp:PcaMlp"),
            options=(
                Option("components", "Principal components", "Leave empty for the Kaiser criterion.", 1, 65),
            ),
        ),
    ),
    titles=TITLES,
    check=Lazy("analysis.readers.images:check_source"),
    extract=Lazy("analysis.kernels.extraction:extract"),
    instruments=(InstrumentPreset("Flatbed scanner"),),
    write_example=Lazy("analysis.simulate.barley:write_example"),
)
