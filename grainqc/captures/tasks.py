from typing import Any

from celery.signals import worker_process_init

from analysis.pipeline import pipelines
from grainqc.captures.extracting import extract_captures
from grainqc.captures.revising import EXTRACT
from grainqc.common.store import scratch
from grainqc.jobs.models import Job
from grainqc.jobs.running import job_task
from grainqc.jobs.tasks import served_queues

extract = job_task(EXTRACT)(extract_captures)


@worker_process_init.connect
def warm_up(**_: Any) -> None:
    """Measure each pipeline's example, so that the first upload waits for no import or compilation."""
    if Job.Queue.ANALYSIS not in served_queues():
        return
    for pipeline in pipelines().values():
        with scratch() as folder, scratch() as unpacked:
            pipeline.write_example(folder)
            files = pipeline.find(sorted(folder.iterdir()), {})
            for source in pipeline.sort(files, unpacked).sources:
                pipeline.extract(source).pictures()
