from grainqc.common.presets import AppWithPresets


class CertificatesConfig(AppWithPresets):
    name = "grainqc.certificates"
    default = True
