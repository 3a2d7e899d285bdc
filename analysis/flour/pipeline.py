from functools import partial

from analysis.flour.titles import TITLES
from analysis.pipeline import PICTURE_SUFFIXES, InstrumentPreset, Lazy, Option, Pipeline, Recipe

TEN_FOLD, LEAVE_ONE_GROUP_OUT = "10-fold", "leave-one-group-out"
VALIDATION = Option(
    "validation", "Validation", "Leave empty for 10-fold.", choices=(TEN_FOLD, LEAVE_ONE_GROUP_OUT)
)
METHODS = {
    "whole": "on the whole region's 55 features",
    "spp": "on the 1,155 features of the region and its 20 tiles",
    "sppe": "on each of 20 tiles, then a weighted vote",
}
LEARNERS = {
    "knn": "Five nearest neighbours",
    "c45": "A pruned C4.5 tree",
    "rf": "A random forest of 100 trees",
    "svm": "A cubic support vector machine",
}


def _recipe(name: str, title: str, method: str, learner: str) -> Recipe:
    estimator = partial(Lazy("analysis.flour.recipes:PyramidClassifier"), method, learner)
    return Recipe(name, f"{title} {METHODS[method]}.", estimator, (VALIDATION,))


PIPELINE = Pipeline(
    key="flour",
    version=1,
    title="Flour scan",
    row_name="tile",
    suffixes=PICTURE_SUFFIXES,
    labelled="sample",
    recipes=(
        _recipe("auto", "A shrunken linear discriminant", "sppe", "lda"),
        *(
            _recipe(f"{method}-{learner}", title, method, learner)
            for method in METHODS
            for learner, title in LEARNERS.items()
        ),
    ),
    titles=TITLES,
    check=Lazy("analysis.readers.images:check_source"),
    extract=Lazy("analysis.flour.extraction:extract"),
    cases=Lazy("analysis.flour.pyramid:pool"),
    instruments=(InstrumentPreset("Flour scanner"),),
    write_example=Lazy("analysis.simulate.flour:write_example"),
)
