from analysis.pipeline import pipelines
from grainqc.captures.models import Instrument


def install_presets() -> None:
    """Create the preset instruments of each pipeline that has no instrument yet."""
    for key, pipeline in pipelines().items():
        if not Instrument.objects.filter(pipeline=key).exists():
            for rank, preset in enumerate(pipeline.instruments):
                lowest_nm, highest_nm = preset.range_nm or (None, None)
                details = {
                    "pipeline": key,
                    "is_default": rank == 0,
                    "lowest_nm": lowest_nm,
                    "highest_nm": highest_nm,
                    "sensor": preset.sensor,
                }
                Instrument.objects.get_or_create(name=preset.name, defaults=details)
