from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from grainqc.jobs.models import Job
from grainqc.jobs.selectors import current_status


def job_progress(request: HttpRequest) -> HttpResponse:
    """The progress bars that a page polls. When a job has ended, the page is told to fetch its results."""
    ids = [
        int(text)
        for text in request.GET.getlist("id")
        if text.isascii() and text.isdecimal() and len(text) < 19
    ]
    jobs = list(Job.objects.filter(pk__in=ids).order_by("id"))
    response = render(request, "jobs/progress_bars.html", {"jobs": jobs})
    return response if all(job.unfinished for job in jobs) else trigger_client_event(response, "refresh")


def status_page(request: HttpRequest) -> HttpResponse:
    return render(request, "jobs/status.html", {"status": current_status()})
