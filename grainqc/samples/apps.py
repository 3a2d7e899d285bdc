from grainqc.common.presets import AppWithPresets


class SamplesConfig(AppWithPresets):
    name = "grainqc.samples"
    default = True
