"""Finding spaces and units by parts of their names."""

from collections.abc import Sequence

from django.db.models import Q
from django.db.models.functions import Length

from units.models import Actor, Organization, Space, Unit


def spaces_named(*, actor: Actor, organization: Organization, words: Sequence[str], limit: int) -> list[str]:
    """Slugs, the shortest first, since that is the closest match."""
    spaces = Space.objects.undeleted().filter(organization=organization).open_to(actor)
    spaces = spaces.filter(*(Q(slug__icontains=word) | Q(display_name__icontains=word) for word in words))
    return list(spaces.order_by(Length("slug"), "slug").values_list("slug", flat=True)[:limit])


def units_named(*, actor: Actor, organization: Organization, words: Sequence[str], limit: int) -> list[tuple[str, str]]:
    """Slugs of space and unit, where each word is in one of the two. The index of slugs is all that is scanned."""
    spaces = Space.objects.undeleted().filter(organization=organization).open_to(actor)
    units = Unit.objects.filter(deleted_at=None, space__in=spaces.values("pk"))
    for word in words:
        units = units.filter(Q(slug__icontains=word) | Q(space__in=spaces.filter(slug__icontains=word).values("pk")))
    closest = list(units.order_by(Length("slug"), "slug").values_list("space", "slug")[:limit])
    slugs = dict(Space.objects.filter(pk__in={space for space, _ in closest}).values_list("pk", "slug"))
    return sorted(((slugs[space], slug) for space, slug in closest), key=lambda pair: (len(pair[1]), pair[1], pair[0]))
