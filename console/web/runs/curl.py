"""The curl command that a run's page offers."""

import json
import shlex

from django import template

from console.web.core.visit import Visit
from units.common.errors import Conflict
from units.models import Run
from units.queue.kinds import RunRequest
from units.runs.queries.requests import request_for

register = template.Library()


@register.inclusion_tag("runs/curl.html")
def curl_command(visit: Visit, run: Run) -> dict[str, str]:
    if visit.in_background:  # a poll for progress, which keeps the command that the page already has
        return {}
    try:
        request = request_for(visit.actor, run)
    except Conflict as reason:
        return {"remark": f"There is no command for this run. {reason}"}
    base = visit.request.build_absolute_uri(f"/api/v1/orgs/{run.organization.slug}/")
    return {"command": as_shell(base, request), "remark": request.remark}


def as_shell(base: str, request: RunRequest) -> str:
    """For a POSIX shell, with the token left to a variable.

    The body is a quoted here-document, in which the shell expands nothing and no limit on an argument's size applies.
    JSON has no raw line break inside a string, so no text can end it early.
    """
    urls = [shlex.quote(base + path) for path in request.paths]
    url = urls[0] if len(urls) == 1 else '"$url"'
    lines = [f"curl -sS --fail-with-body -X POST {url}", '-H "Authorization: Bearer $HEDGEROW_TOKEN"']
    if request.body:
        lines.append(f"-H 'Content-Type: application/json' --data-binary @- <<'JSON'\n{_visible_json(request)}\nJSON")
    command = " \\\n  ".join(lines)
    if len(urls) == 1:
        return f"{command}\n"
    return "for url in \\\n  " + " \\\n  ".join(urls) + f"\ndo\n{command}\ndone\n"


def _visible_json(request: RunRequest) -> str:
    """Escapes what a reader cannot see or a terminal would act on, so that the command does what it shows."""
    text = json.dumps(request.body, indent=2, ensure_ascii=False)
    return "".join(each if each.isprintable() or each == "\n" else json.dumps(each)[1:-1] for each in text)
