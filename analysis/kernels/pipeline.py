"""The kernel pipeline's declaration: its recipes, its functions and its columns' titles."""

from analysis.pipeline import PICTURE_SUFFIXES, InstrumentPreset, Lazy, Option, Pipeline, Recipe

# Regular expressions and their replacements, which turn a column's name into its title.
TITLES = {
    "^radius_max$": "largest radius",
    "^radius_min$": "smallest radius",
    "^radius_ratio$": "largest ÷ smallest radius",
    "^circle_diameter$": "enclosing circle's diameter",
    "^feret$": "length ÷ width (Feret)",
    "^ellipsicity$": "major ÷ minor axis",
    "^blair_bliss$": "Blair-Bliss shape factor",
    "^(malinowska|haralick|danielsson)$": r"\1 shape factor",
    "^(red|green|blue|hue|saturation|value|gradient)_": r"\1, ",
    "^value": "brightness",
    "zero_share$": "share of flat pixels",
    "^run_sre$": "texture, short runs",
    "^run_lre$": "texture, long runs",
    "^run_gln$": "texture, uneven greys",
    "^run_rln$": "texture, uneven run lengths",
    "^run_fir$": "texture, fraction in runs",
    "^glcm_": "texture, ",
    r"waves_(\d+)_(\d+)$": r"ripple of \1–\2 waves",
    r"wave_(\d+)$": r"ripple of \1 waves",
    "^outline_": "outline, ",
    "^turn_(fine|coarse)_": r"\1 turns of the outline, ",
    "^spots_(fine|medium|coarse)_": r"\1 spots, ",
    "^streaks_(.+)": r"\1 lengthwise streaks",
    "^light_": "lightness_",
    "^(.+)_with_(.+)": r"correlation of \1 and \2",
    "^(lightness|redness|yellowness)_": r"\1, ",
    "level$": "median",
    r"p(\d+)$": r"percentile \1",
    "(end|side)_(max|min|mean)_(lower|higher)$": r"\2 of the \3 \1",
    "(end|side)_(lower|higher)$": r"\2 \1",
}

PIPELINE = Pipeline(
    key="kernels",
    version=1,
    outline_method="network",
    title="Kernel scan",
    row_name="kernel",
    suffixes=PICTURE_SUFFIXES,
    labelled="object",
    recipes=(
        Recipe(
            "auto",
            "Small networks and boosted trees on all descriptors, made robust to differences between scans.",
            Lazy("analysis.kernels.recipes.auto:AutoClassifier"),
        ),
        Recipe(
            "pca-mlp",
            "Principal components, then the best of 30 one-hidden-layer networks.",
            Lazy("analysis.kernels.recipes.pca_mlp:PcaMlp"),
            options=(
                Option("components", "Principal components", "Leave empty for the Kaiser criterion.", 1, 65),
            ),
        ),
    ),
    titles=TITLES,
    check=Lazy("analysis.readers.image_headers:check_image_source"),
    extract=Lazy("analysis.kernels.extraction:extract"),
    instruments=(InstrumentPreset("Flatbed scanner"),),
    write_example=Lazy("analysis.simulate.barley:write_example"),
)
