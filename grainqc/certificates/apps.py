from grainqc.common.apps import AppWithPresets


class CertificatesConfig(AppWithPresets):
    name = "grainqc.certificates"
    default = True
