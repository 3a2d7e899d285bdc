"""The manual's contents, search, chapters and pictures."""

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from grainqc.workbench.manual.chapters import chapters, contents, pictures, search_manual

MAX_HITS = 20


def manual_contents(request: HttpRequest) -> HttpResponse:
    words = request.GET.get("q", "").strip()
    context = {"contents": contents(), "words": words, "hits": search_manual(words)[:MAX_HITS]}
    return render(request, "workbench/manual/contents.html", context)


def manual_chapter(request: HttpRequest, name: str) -> HttpResponse:
    if name not in chapters():
        raise Http404
    opening, *sections = chapters()[name]
    return render(request, "workbench/manual/chapter.html", {"opening": opening, "sections": sections})


def manual_picture(request: HttpRequest, name: str) -> FileResponse:
    if name not in pictures():
        raise Http404
    return FileResponse(pictures()[name].open("rb"))
