"""The keyboard palette's suggestions: pages, spaces, units and functions whose names hold the typed words."""

from collections.abc import Iterator
from typing import NamedTuple

from django.http import HttpResponse
from django.urls import reverse

from console.common.scope import ORG
from console.web.core.addresses import link
from console.web.core.visit import Visit, route
from functions import catalog
from units.models import Role
from units.store.queries.names import spaces_named, units_named

MOST_OF_A_KIND = 8
MOST_WORDS = 6
PAGES = (
    ("Home", "house", "", Role.VIEWER),
    ("Change sets", "git-pull-request", "change-sets", Role.VIEWER),
    ("Pipeline", "workflow", "pipeline", Role.VIEWER),
    ("Spaces", "layers", "spaces", Role.VIEWER),
    ("Search", "search", "search", Role.VIEWER),
    ("Fleet", "grid-3x3", "fleet", Role.VIEWER),
    ("Policy", "shield-check", "policy", Role.VIEWER),
    ("Reviews", "stamp", "reviews", Role.VIEWER),
    ("Runs", "play", "runs", Role.VIEWER),
    ("Run functions", "play", "new-run", Role.VIEWER),
    ("Settings", "settings", "settings", Role.VIEWER),
    ("Members", "users", "members", Role.VIEWER),
    ("Triggers", "zap", "triggers", Role.VIEWER),
    ("Audit log", "scroll-text", "audit", Role.VIEWER),
    ("Saved filters", "bookmark", "saved", Role.VIEWER),
    ("New space", "plus", "new-space", Role.ADMIN),
)


class Place(NamedTuple):
    name: str
    kind: str
    symbol: str
    url: str


def suggest(visit: Visit) -> HttpResponse:
    typed = visit.query("q")[:255]
    words = typed.lower().replace("/", " ").split()[:MOST_WORDS]

    def closest(places: Iterator[Place]) -> list[Place]:
        found = [place for place in places if all(word in place.name.lower() for word in words)]
        return sorted(found, key=lambda place: len(place.name) if words else 0)[:MOST_OF_A_KIND]

    places = [*closest(_pages(visit)), *_records(visit, words), *(closest(_functions(visit)) if words else ())]
    places.sort(key=lambda place: typed.lower() not in (place.name.lower(), place.name.lower().partition("/")[2]))
    return visit.render("home/palette/places.html", places=places)


def _pages(visit: Visit) -> Iterator[Place]:
    for name, symbol, page, role in PAGES:
        if visit.role.covers(role):
            yield Place(name, "Page", symbol, link(visit.organization, page))
    yield Place("Functions", "Page", "square-function", link(visit.organization, "functions"))
    yield Place("API tokens", "Page", "key-round", reverse("web:tokens"))
    yield Place("API reference", "Page", "book-open", reverse("api:docs"))
    for other in visit.organizations:
        if other != visit.organization:
            yield Place(other.slug, "Organization", "building-2", link(other))


def _records(visit: Visit, words: list[str]) -> Iterator[Place]:
    actor, organization = visit.actor, visit.organization
    for space in spaces_named(actor=actor, organization=organization, words=words, limit=MOST_OF_A_KIND):
        yield Place(space, "Space", "layers", reverse("web:space", args=[organization.slug, space]))
    if words:
        for space, unit in units_named(actor=actor, organization=organization, words=words, limit=MOST_OF_A_KIND):
            url = reverse("web:unit", args=[organization.slug, space, unit])
            yield Place(f"{space}/{unit}", "Unit", "file-code", url)


def _functions(visit: Visit) -> Iterator[Place]:
    for name in (signature["FunctionName"] for signature in visit.library.saved):
        yield Place(name, "Function", "square-function", f"{link(visit.organization, 'functions')}/{name}")
    for name in (signature["FunctionName"] for signature in catalog.signatures(None)):
        yield Place(name, "Function", "square-function", reverse("web:function", args=[name]))


urlpatterns = [route(f"{ORG}/palette", suggest, "organization-palette")]
