from typing import Any

from celery.signals import worker_process_init

from analysis.pipeline import pipelines
from grainqc.captures.services.extraction import extract_captures
from grainqc.common.storage import scratch_folder
from grainqc.jobs.models import Job, Task
from grainqc.jobs.services.worker import job_task
from grainqc.jobs.tasks import served_queues

extract = job_task(Task.EXTRACT)(extract_captures)


@worker_process_init.connect
def warm_up(**_: Any) -> None:
    """Measure each pipeline's example, so that the first upload waits for no import or compilation."""
    if Job.Queue.ANALYSIS not in served_queues():
        return
    for pipeline in pipelines().values():
        with scratch_folder() as folder, scratch_folder() as unpacked:
            pipeline.write_example(folder)
            files = pipeline.find_files(sorted(folder.iterdir()), {})
            for source in pipeline.assemble_captures(files, unpacked).sources:
                pipeline.extract(source).pictures()
