"""Tags and filters that every template can use."""

import json
from datetime import datetime, timedelta
from functools import cache

from django import template
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.timesince import timesince
from lucide.templatetags.lucide import lucide

register = template.Library()


@register.simple_tag
@cache
def icon(name: str, size: int = 16) -> SafeString:
    """A decorative icon; the text beside it carries the meaning."""
    return mark_safe(lucide(name, size=size, aria_hidden="true", **{"class": "icon"}))


@register.filter
def ago(moment: datetime) -> SafeString:
    """A relative time, with the exact one as its tooltip."""
    recent = timezone.now() - moment < timedelta(minutes=1)
    text = "just now" if recent else f"{timesince(moment, depth=1)} ago"
    exact = f"{timezone.localtime(moment):%Y-%m-%d %H:%M:%S %Z}"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, text)


@register.filter
def as_text(value: object) -> str:
    """A JSON value for reading: a string as it is, anything else as JSON."""
    text = value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
    # A config's escapes can spell lone surrogates, which no page can carry.
    return text.encode(errors="backslashreplace").decode()
