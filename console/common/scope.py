"""The addresses of records, and the records that an address names. REST and the pages share both."""

from functools import cached_property
from typing import Any

from units.access.queries.organizations import get_organization
from units.changesets.queries.sets import get_change_set
from units.delivery.queries.freezes import get_freeze
from units.delivery.queries.targets import get_target
from units.messages.queries.webhooks import get_webhook
from units.models import (
    Actor,
    ChangeSet,
    Freeze,
    Organization,
    Release,
    Revision,
    Run,
    Source,
    Space,
    Target,
    Unit,
    Webhook,
)
from units.releases.queries.releases import get_release
from units.runs.queries.runs import get_run
from units.sources.queries.sources import get_source
from units.store.queries.revisions import revision_of_open_unit
from units.store.queries.spaces import get_space
from units.store.queries.units import unit_in_open_space

ORG = "orgs/<str:org>"
SPACE = f"{ORG}/spaces/<str:space>"
UNIT = f"{SPACE}/units/<str:unit>"
REVISION = f"{UNIT}/revisions/<int:number>"
CHANGE_SET = f"{ORG}/change-sets/<int:change_set>"
RUN = f"{ORG}/runs/<str:run>"
RELEASE = f"{SPACE}/releases/<int:release>"
SOURCE = f"{SPACE}/sources/<str:source>"
TARGET = f"{SPACE}/targets/<str:target>"
GROUP = f"{ORG}/groups/<str:group>"
WEBHOOK = f"{ORG}/webhooks/<str:webhook>"
FUNCTION = f"{ORG}/functions/saved/<str:function>"


class Scope:
    """Each record is fetched once. One that the actor may not see raises NotFound.

    The actor's role comes with the organization and with the space, and holds for what this request finds in them.
    Services ask for it again when they write.
    """

    actor: Actor
    kwargs: dict[str, Any]  # the parts of the address, as Django's views call them

    @cached_property
    def organization(self) -> Organization:
        return get_organization(actor=self.actor, slug=self.kwargs["org"])

    @cached_property
    def space(self) -> Space:
        return self.space_named(self.kwargs["space"])

    @cached_property
    def unit(self) -> Unit:
        return unit_in_open_space(actor=self.actor, space=self.space, slug=self.kwargs["unit"])

    @cached_property
    def revision(self) -> Revision:
        return revision_of_open_unit(unit=self.unit, number=self.kwargs["number"])

    @cached_property
    def run(self) -> Run:
        return get_run(actor=self.actor, organization=self.organization, run_id=self.kwargs["run"])

    @cached_property
    def release(self) -> Release:
        return get_release(actor=self.actor, space=self.space, number=self.kwargs["release"])

    @cached_property
    def change_set(self) -> ChangeSet:
        return get_change_set(actor=self.actor, organization=self.organization, number=self.kwargs["change_set"])

    @cached_property
    def target(self) -> Target:
        return get_target(actor=self.actor, space=self.space, slug=self.kwargs["target"])

    @cached_property
    def source(self) -> Source:
        return get_source(actor=self.actor, space=self.space, slug=self.kwargs["source"])

    @cached_property
    def freeze(self) -> Freeze:
        return get_freeze(actor=self.actor, space=self.space, slug=self.kwargs["freeze"])

    @cached_property
    def webhook(self) -> Webhook:
        return get_webhook(actor=self.actor, organization=self.organization, slug=self.kwargs["webhook"])

    @property
    def space_if_named(self) -> Space | None:
        """For views that serve several addresses."""
        return self.space if "space" in self.kwargs else None

    @property
    def unit_if_named(self) -> Unit | None:
        return self.unit if "unit" in self.kwargs else None

    def space_named(self, slug: str) -> Space:
        return get_space(actor=self.actor, organization=self.organization, slug=slug)
