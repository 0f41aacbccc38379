"""How each trigger stands in each space."""

from django.urls import path
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import AnyJson, Boolean, Integer, Shape, Text
from console.api.core.paging import PageQuery, page
from console.common.scope import ORG
from units.models import Space
from units.policy.queries.standing import standings


class TriggerStanding(Shape):
    Slug = Text(source="trigger.slug")
    Gate = Text(source="trigger.gate_name", help_text="`FailedTriggers ? 'GATE'` selects the failing units.")
    Warn = Boolean(source="trigger.warn")
    Passed = Integer(source="passed")
    Failed = Integer(source="failed", help_text="With the units on which it could not run.")
    Pending = Integer(source="pending", help_text="Units whose head has no result yet.")
    Mend = AnyJson(
        source="mend", allow_null=True, help_text="An invocation to run on the failing units, if one is known."
    )


class SpaceStanding(Shape):
    Space = Text(source="slug")
    Triggers = TriggerStanding(source="standings", many=True, help_text="The `Mutation` triggers in force there.")


def _count(spaces: list[Space]) -> None:
    found = standings(spaces)
    for space in spaces:
        vars(space)["standings"] = found[space.pk]


class Policy(Scoped):
    @operation("getPolicy", query=PageQuery, reply=page_of(SpaceStanding))
    def get(self, request: Request) -> Response:
        """For each space that you can see, how its heads stand with each trigger."""
        spaces = self.organization.spaces.undeleted().open_to(self.actor)
        return page(request, self.query, spaces, SpaceStanding, "slug", prepare=_count)


urlpatterns = [path(f"{ORG}/policy", Policy.as_view())]
