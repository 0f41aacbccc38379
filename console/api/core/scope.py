"""The records that a route's path names, looked up as the caller sees them."""

from functools import cached_property

from console.api.core.endpoint import Endpoint
from units.access.queries.organizations import get_organization
from units.models import Organization, Revision, Run, Space, Unit
from units.runs.queries.runs import get_run
from units.store.queries.revisions import get_revision
from units.store.queries.spaces import get_space
from units.store.queries.units import get_unit

ORG = "orgs/<str:org>"
SPACE = f"{ORG}/spaces/<str:space>"
UNIT = f"{SPACE}/units/<str:unit>"
REVISION = f"{UNIT}/revisions/<int:number>"
RUN = f"{ORG}/runs/<str:run>"


class Scoped(Endpoint):
    # Each property is a 404 if the caller may not see its record.

    @cached_property
    def organization(self) -> Organization:
        return get_organization(actor=self.actor, slug=self.kwargs["org"])

    @cached_property
    def space(self) -> Space:
        return self.space_named(self.kwargs["space"])

    @cached_property
    def unit(self) -> Unit:
        return get_unit(actor=self.actor, space=self.space, slug=self.kwargs["unit"])

    @cached_property
    def revision(self) -> Revision:
        return get_revision(actor=self.actor, unit=self.unit, number=self.kwargs["number"])

    @cached_property
    def run(self) -> Run:
        return get_run(actor=self.actor, organization=self.organization, run_id=self.kwargs["run"])

    def space_named(self, slug: str) -> Space:
        return get_space(actor=self.actor, organization=self.organization, slug=slug)

    def take_space(self) -> Space | None:
        """Remove `Space` from the body. An empty slug is not found, so that an unset variable widens nothing."""
        slug = self.body.pop("Space", None)
        return None if slug is None else self.space_named(slug)
