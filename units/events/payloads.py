"""An event as one reader gets it: the `data` of a webhook, of a poll and of a mail."""

from collections.abc import Iterable, Sequence
from typing import Any

from django.conf import settings
from django.db.models import QuerySet

from units.common.wording import some_names
from units.models import Event, EventPart, EventType, Space

SPACES_NAMED = 20  # the rest are only counted

SUMMARIES: dict[str, str] = {
    EventType.REVIEW_REQUESTED: "{subject} {waits} for approval",
    EventType.CHANGES_REQUESTED: "{actor} requested changes to {subject}",
    EventType.COMMENT_CREATED: "{actor} commented on {subject}",
    EventType.CHANGE_SET_OPENED: "{actor} opened {subject}",
    EventType.CHANGE_SET_APPROVED: "{actor} approved {subject}",
    EventType.CHANGE_SET_MERGED: "{actor} merged {subject}",
    EventType.CHANGE_SET_CLOSED: "{actor} closed {subject}",
    EventType.REVISION_CREATED: "{actor} wrote {subject}",
    EventType.REVISION_APPROVED: "{actor} approved {subject}",
    EventType.GATE_CLOSED: "A gate closed on {subject}",
    EventType.RUN_FAILED: "A run of kind {RunKind} failed on {subject}",
    EventType.RELEASE_LIVE: "{subject} is live",
    EventType.RELEASE_FAILED: "{subject} failed",
    EventType.RELEASE_HEALTHY: "{subject} is healthy",
    EventType.RELEASE_DEGRADED: "{subject} is degraded",
    EventType.DRIFT_FOUND: "Drift was found in {subject}",
}


def parts_within(event: Event, spaces: QuerySet[Space] | None = None) -> list[EventPart]:
    """The event's parts in these spaces; without any given, all of them."""
    if event.space_id:
        return event.own_parts if spaces is None or spaces.filter(pk=event.space_id).exists() else []
    parts = event.parts.select_related("space")
    return list(parts if spaces is None else parts.filter(space__in=spaces.values("pk")))


def payload(event: Event, parts: Iterable[EventPart], *, base: str = "") -> dict[str, Any]:
    """`parts` are those that the reader may see. `Summary` and `Title` hold users' words: escape them where shown."""
    home = f"{base or settings.HEDGEROW_LINK_BASE}/orgs/{event.organization.slug}"
    spaces = [_space(home, part) for part in sorted(parts, key=lambda part: part.space.slug)]
    data = {
        "Organization": event.organization.slug,
        "Actor": event.user.username if event.user else None,
        "Ground": event.ground,
        **event.details,
        "SpaceCount": len(spaces),
        "UnitCount": sum(space["UnitCount"] for space in spaces),
        "Spaces": spaces[:SPACES_NAMED],
    }
    if len(spaces) == 1:
        data["Space"] = spaces[0]["Space"]
        data |= {"Gates": spaces[0]["Gates"]} if "Gates" in spaces[0] else {}
        if data["UnitCount"] == 1:
            data |= spaces[0]["Units"][0]
    return data | {"Summary": _summary(event, data), "URL": _link(home, event, data, spaces)}


def _space(home: str, part: EventPart) -> dict[str, Any]:
    url = f"{home}/spaces/{part.space.slug}"
    units = [
        {"Unit": slug, "RevisionNum": number, "URL": f"{url}/units/{slug}" + (f"/revisions/{number}" if number else "")}
        for slug, number in part.units
    ]
    gates = {"Gates": part.gates} if part.gates else {}
    return {"Space": part.space.slug, "URL": url, "UnitCount": part.unit_count, "Units": units, **gates}


def _link(home: str, event: Event, data: dict[str, Any], spaces: Sequence[dict[str, Any]]) -> str:
    """The page on which to act."""
    if event.type == EventType.RUN_FAILED:
        return f"{home}/runs/{data['RunID']}"
    if "ChangeSet" in data:
        return f"{home}/change-sets/{data['ChangeSet']}"
    if "Release" in data:
        return f"{spaces[0]['URL']}/releases/{data['Release']}"
    if "Unit" in data:
        return f"{data['URL']}/live" if event.type == EventType.DRIFT_FOUND else str(data["URL"])
    if "RunID" in data:
        return f"{home}/runs/{data['RunID']}"
    return str(spaces[0]["URL"]) if len(spaces) == 1 else home


def _summary(event: Event, data: dict[str, Any]) -> str:
    words = SUMMARIES.get(event.type, event.type)
    actor = data["Actor"] or "Hedgerow"
    waits = "wait" if data["UnitCount"] > 1 and "ChangeSet" not in data else "waits"
    sentence = words.format_map({**data, "actor": actor, "waits": waits, "subject": _subject(event, data)})
    sentence += f": {some_names(data['Gates'])}" if "Gates" in data else ""
    return sentence[0].upper() + sentence[1:] if words.startswith("{subject}") else sentence


def _subject(event: Event, data: dict[str, Any]) -> str:
    where = data.get("Space") or (f"{data['SpaceCount']:,} spaces" if data["Spaces"] else data["Organization"])
    if "ChangeSet" in data and not event.type.startswith("revision."):
        return f"change set {data['ChangeSet']} ({data['Title']})"
    if "Release" in data:
        return f"release {data['Release']} of {where}"
    if "Unit" in data:
        return (f"revision {data['RevisionNum']} of " if data["RevisionNum"] else "") + f"{where}/{data['Unit']}"
    if data["UnitCount"]:
        return f"{'revisions of ' if event.type.startswith('revision.') else ''}{data['UnitCount']:,} units in {where}"
    return str(where)
