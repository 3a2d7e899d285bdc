from grainqc.celery import app
from grainqc.workbench.services import mend_stored_files

mend = app.task(mend_stored_files, name="workbench.mend_files")
