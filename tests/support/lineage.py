"""Gives an existing unit an upstream, a conflict and a link, for tests that need one of each."""

from tests.factories import MANIFEST, drain, make_unit
from units.lineage.services.links import create_link
from units.lineage.services.upgrades import start_upgrade
from units.models import Unit
from units.store.services.revisions import save_text


def make_lineage(actor, unit):
    base = make_unit(actor, unit.space, "base", MANIFEST.replace("replicas: 2", "replicas: 1"))
    Unit.objects.filter(pk=unit.pk).update(upstream=base, upstream_revision_number=1)
    save_text(actor=actor, unit=base, text=MANIFEST.replace("replicas: 2", "replicas: 9"), base_number=1)
    start_upgrade(actor=actor, organization=unit.space.organization, unit=unit)
    link = create_link(actor=actor, unit=unit, to_unit=make_unit(actor, unit.space, "provider"))
    drain()
    return {"conflict": unit.conflicts.get().pk, "link": link.pk}
