from django import template

register = template.Library()


@register.simple_tag(takes_context=True)
def section(context: template.RequestContext) -> str:
    """The entry of the main navigation that the current page belongs under."""
    match = context.request.resolver_match
    if match is None:
        return ""
    if match.view_name.startswith("reviews:rule"):
        return "rules"
    return "projects" if match.namespace == "reviews" else match.namespace
