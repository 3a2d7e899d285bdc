"""The ways to calibrate spectra against lab values."""

from analysis.pipeline import Lazy, Option, Recipe

PRETREATMENT = (
    Option("scatter", "Scatter correction", "Leave empty for none.", choices=("snv", "msc")),
    Option(
        "window", "Savitzky-Golay window", "An odd number of bands. Leave empty for no smoothing.", 3, 101
    ),
    Option("derivative", "Savitzky-Golay derivative", "Over 9 bands unless a window is given.", 0, 2),
)
PLSR = (
    Option("components", "Components", "Leave empty to choose by cross-validation.", 1, 40),
    *PRETREATMENT,
)

RECIPES: tuple[Recipe, ...] = (
    Recipe(
        "auto",
        "An average of kernel regressions, each on its own pretreatment.",
        Lazy("analysis.spectra.auto:Auto"),
    ),
    Recipe("plsr", "Partial least squares, a model per target.", Lazy("analysis.spectra.plsr:Plsr"), PLSR),
    Recipe(
        "plsr-multi",
        "Partial least squares, one model for all targets.",
        Lazy("analysis.spectra.plsr:PlsrMulti"),
        PLSR,
    ),
    Recipe(
        "svr", "Support vector regression, tuned per target.", Lazy("analysis.spectra.svr:Svr"), PRETREATMENT
    ),
    Recipe(
        "svr-multi",
        "Support vector regression per target, tuned jointly.",
        Lazy("analysis.spectra.svr:SvrMulti"),
        PRETREATMENT,
    ),
    Recipe(
        "bpnn",
        "A network with one hidden layer, per target.",
        Lazy("analysis.spectra.networks:Bpnn"),
        PRETREATMENT,
    ),
    Recipe(
        "bpnn-multi",
        "A network with one hidden layer, shared by all targets.",
        Lazy("analysis.spectra.networks:BpnnMulti"),
        PRETREATMENT,
    ),
    Recipe(
        "cnn",
        "Two convolutional and three dense layers, per target.",
        Lazy("analysis.spectra.networks:Cnn"),
        PRETREATMENT,
    ),
    Recipe(
        "cnn-multi",
        "Two convolutional and three dense layers, shared by all targets.",
        Lazy("analysis.spectra.networks:CnnMulti"),
        PRETREATMENT,
    ),
)
