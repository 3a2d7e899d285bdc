from grainqc.common.apps import AppWithPresets


class CapturesConfig(AppWithPresets):
    name = "grainqc.captures"
    default = True
