"""The kernel pipeline's declaration: its recipes, its traits, its functions and its columns' titles."""

from analysis.pipeline import PICTURE_SUFFIXES, InstrumentPreset, Lazy, Option, Pipeline, Recipe
from analysis.traits import DRY_MATTER, Trait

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

NEEDS_SCALE = "Scan the kernels at a known dpi."
NEEDS_MILLED_RICE = "Scan milled rice. The crop must be set to measure chalk."


def _size_traits(name: str) -> list[Trait]:
    definition = f"The mean {name} of the whole kernels."
    return [
        Trait(f"{name}_mm", f"Kernel {name}", "mm", 2, definition, headline=True, needs=NEEDS_SCALE),
        Trait(f"{name}_px", f"Kernel {name}", "px", 1, definition, headline=True),
    ]


def _length_class_trait(key: str, name: str, lengths: str, headline: bool = False) -> Trait:
    definition = f"Pieces with {lengths} of a whole kernel's length. Their mass is estimated from their size."
    return Trait(key, name, "%", 1, definition, "estimated mass", headline)


TRAITS = (
    Trait("count", "Kernels measured", "", 0, "The number of objects measured, including broken kernels."),
    *_size_traits("length"),
    *_size_traits("width"),
    Trait(
        "length_width_ratio", "Length ÷ width", "", 2, "The mean ratio of the whole kernels.", headline=True
    ),
    _length_class_trait("broken_percent", "Broken kernels", "under 3/4", headline=True),
    Trait(
        "thousand_kernel_weight_g",
        "Thousand-kernel weight",
        "g",
        1,
        "The mass of the scanned grain, minus the estimated mass of broken kernels and impurities, per "
        "1,000 whole kernels. Calculated in the manner of ISO 520.",
        "as is",
        headline=True,
    ),
    Trait(
        "thousand_kernel_weight_dry_g",
        "Thousand-kernel weight, dry",
        "g",
        1,
        "The thousand-kernel weight, corrected to dry matter with the measured moisture.",
        DRY_MATTER,
    ),
    _length_class_trait("head_percent", "Head kernels", "at least 3/4"),
    _length_class_trait("large_broken_percent", "Large brokens", "1/2 to 3/4"),
    _length_class_trait("medium_broken_percent", "Medium brokens", "1/4 to 1/2"),
    _length_class_trait("small_broken_percent", "Small brokens", "under 1/4"),
    Trait(
        "reference_length_mm",
        "Reference length",
        "mm",
        2,
        "The typical length of the sample's whole kernels. If there are too few, the variety's reference "
        "length.",
        needs=NEEDS_SCALE,
    ),
    Trait(
        "area_cv_percent",
        "Uniformity (CV of area)",
        "%",
        1,
        "The coefficient of variation of the whole kernels' area. Lower is more uniform.",
    ),
    *(
        Trait(
            f"kernel_lab_{axis[0].lower()}", f"Kernel {axis}", "", 1, "The kernels' mean colour, as scanned."
        )
        for axis in ("L* (lightness)", "a* (redness)", "b* (yellowness)")
    ),
    Trait(
        "chalky_percent",
        "Chalky kernels",
        "%",
        1,
        "Head kernels with at least 5% of their area at or above the scanner's chalk threshold.",
        "count",
        headline=True,
        needs=NEEDS_MILLED_RICE,
    ),
    Trait(
        "chalkiness_percent",
        "Chalkiness",
        "%",
        1,
        "The percentage of the head kernels' area that is at or above the scanner's chalk threshold.",
        "area",
        headline=True,
        needs=NEEDS_MILLED_RICE,
    ),
)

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
            "Small networks and boosted trees on all kernel measurements. Allows for differences between "
            "scans.",
            Lazy("analysis.kernels.recipes.auto:AutoClassifier"),
        ),
        Recipe(
            "pca-mlp",
            "Principal components, then the best of 30 one-hidden-layer networks.",
            Lazy("analysis.kernels.recipes.pca_mlp:PcaMlp"),
            options=(
                Option(
                    "components",
                    "Principal components",
                    "Leave empty to choose the number automatically (Kaiser criterion).",
                    1,
                    65,
                ),
            ),
        ),
    ),
    titles=TITLES,
    traits=TRAITS,
    measure_traits=Lazy("analysis.kernels.traits:measure_traits"),
    check=Lazy("analysis.readers.image_headers:check_image_source"),
    extract=Lazy("analysis.kernels.extraction:extract"),
    instruments=(InstrumentPreset("Flatbed scanner"),),
    write_example=Lazy("analysis.simulate.barley:write_example"),
)
