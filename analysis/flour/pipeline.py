"""The flour pipeline's declaration: its recipes, its traits, its functions and its columns' titles."""

from functools import partial

from analysis.pipeline import PICTURE_SUFFIXES, InstrumentPreset, Lazy, Option, Pipeline, Recipe
from analysis.traits import Trait

# Regular expressions and their replacements, which turn a column's name into its title.
TITLES = {
    "^lab_l_": "L* (lightness), ",
    "^lab_a_": "a* (redness), ",
    "^lab_b_": "b* (yellowness), ",
    "^value_": "brightness, ",
    "^(hue|saturation|intensity)_": r"\1, ",
    "^lbp_0$": "local pattern 0 (bright spot)",
    "^lbp_4$": "local pattern 4 (edge)",
    "^lbp_8$": "local pattern 8 (flat or dark spot)",
    "^lbp_9$": "local pattern 9 (irregular)",
    "^lbp_": "local pattern ",
    "^glcm_": "texture, ",
    "^fft_": "Fourier spectrum, ",
}

TRAITS = (
    *(
        Trait(f"lab_{axis[0].lower()}", f"Flour {axis}", "", 1, "The mean colour, as scanned.", headline=True)
        for axis in ("L* (lightness)", "a* (redness)", "b* (yellowness)")
    ),
    Trait("specks_per_cm2", "Husk specks", "per cm²", 1, "Dark spots of 0.15 mm or more.", headline=True),
    Trait(
        "delta_e",
        "Colour difference (ΔE)",
        "",
        1,
        "The difference from the reference sample on the same scanner (CIEDE2000).",
        headline=True,
    ),
)

TEN_FOLD, LEAVE_ONE_GROUP_OUT = "10-fold", "leave-one-group-out"
VALIDATION = Option(
    "validation", "Validation", "Leave empty for 10-fold.", choices=(TEN_FOLD, LEAVE_ONE_GROUP_OUT)
)
METHOD_SUMMARIES = {
    "whole": "on the whole region's 55 features",
    "spp": "on the 1,155 features of the region and its 20 tiles",
    "sppe": "on each of 20 tiles, then a weighted vote",
}
LEARNER_TITLES = {
    "knn": "Five nearest neighbours",
    "c45": "A pruned C4.5 tree",
    "rf": "A random forest of 100 trees",
    "svm": "A cubic support vector machine",
}


def _recipe(name: str, title: str, method: str, learner: str) -> Recipe:
    estimator = partial(Lazy("analysis.flour.recipes:PyramidClassifier"), method, learner)
    return Recipe(name, f"{title} {METHOD_SUMMARIES[method]}.", estimator, (VALIDATION,))


PIPELINE = Pipeline(
    key="flour",
    version=1,
    title="Flour scan",
    row_name="tile",
    suffixes=PICTURE_SUFFIXES,
    labelled="sample",
    recipes=(
        _recipe("auto", "Linear discriminant analysis with shrinkage", "sppe", "lda"),
        *(
            _recipe(f"{method}-{learner}", title, method, learner)
            for method in METHOD_SUMMARIES
            for learner, title in LEARNER_TITLES.items()
        ),
    ),
    titles=TITLES,
    traits=TRAITS,
    measure_traits=Lazy("analysis.flour.traits:measure_traits"),
    check=Lazy("analysis.readers.image_headers:check_image_source"),
    extract=Lazy("analysis.flour.extraction:extract"),
    build_cases=Lazy("analysis.flour.pyramid:build_flour_cases"),
    instruments=(InstrumentPreset("Flour scanner"),),
    write_example=Lazy("analysis.simulate.flour:write_example"),
)
