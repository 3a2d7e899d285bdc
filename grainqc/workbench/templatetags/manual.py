"""The template tag that gives a page's address in the manual."""

from django import template

from grainqc.workbench.manual.chapters import manual_url
from grainqc.workbench.manual.links import help_link

register = template.Library()


@register.simple_tag(takes_context=True)
def help_url(context: template.Context) -> str:
    """Return the address of this page's part of the manual. A view may narrow it with `help_pipeline`."""
    match = getattr(context.get("request"), "resolver_match", None)  # None on the page of an unknown address
    return manual_url(help_link(match.url_name if match else "", context.get("help_pipeline") or ""))
