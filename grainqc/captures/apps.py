from grainqc.common.presets import AppWithPresets


class CapturesConfig(AppWithPresets):
    name = "grainqc.captures"
    default = True
