from grainqc.common.apps import AppWithPresets


class SamplesConfig(AppWithPresets):
    name = "grainqc.samples"
    default = True
