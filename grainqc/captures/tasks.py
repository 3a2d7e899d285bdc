from analysis.pipeline import pipelines
from grainqc.captures.extracting import extract_capture
from grainqc.captures.revising import EXTRACT
from grainqc.common.store import scratch
from grainqc.jobs.running import job_task

extract = job_task(EXTRACT)(extract_capture)


def warm_up() -> None:
    """Measure each pipeline's example, so that the first upload waits for no import or compilation."""
    for pipeline in pipelines().values():
        if pipeline.example:
            with scratch() as folder, scratch() as unpacked:
                pipeline.example(folder)
                files = pipeline.find(sorted(folder.iterdir()), {})
                for source in pipeline.sort(files, unpacked).sources:
                    pipeline.extract(source).pictures()
