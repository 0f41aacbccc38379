"""The starter set of triggers: listing, previewing and turning on."""

from typing import Any

from django.urls import URLPattern, path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import operation, page_of
from console.api.core.fields import Boolean, Shape, Text, TextMap
from console.api.core.paging import whole_list
from console.api.core.runs import STARTS_RUN, Run, WaitQuery, accepted, idempotency_key, run_reply
from console.api.policy.triggers import Trigger, TriggerScoped
from console.common.scope import ORG, SPACE
from units.policy.queries.starter import POD_SECURITY_LEVELS, USUAL_CHOICE, offers
from units.runs.services.starter import preview_starter_set, turn_on_starter_set


class StarterPolicy(Shape):
    Name = Text(source="policy.name")
    Description = Text(source="policy.description")
    FunctionName = Text(source="policy.function_name")
    Trigger = Trigger(source="trigger", allow_null=True, help_text="Null until it is turned on here.")


class StarterChoice(Shape):
    Policies = serializers.ListField(child=Text(), required=False, help_text="Their names. Default: all.")
    PodSecurity = serializers.ChoiceField(POD_SECURITY_LEVELS, required=False, help_text="Default: `baseline`.")
    SpaceLabels = TextMap(required=False, help_text="For an organization: only in spaces that have all of these.")
    Warn = Boolean(required=False, help_text="Warnings instead of gates. A gate that is on stays a gate.")


class TurnedOn(Shape):
    Triggers = Trigger(many=True)
    Changed = serializers.ListField(child=Text(), help_text="The slugs of those that were not already so.")
    Run = Run(allow_null=True, help_text="The one check of their units. Null if nothing needs checking.")


def _routes(prefix: str, noun: str) -> list[URLPattern]:
    def request_of(view: TriggerScoped) -> dict[str, Any]:
        return {**view.owner, "choice": {**USUAL_CHOICE, **view.body}}

    class StarterSet(TriggerScoped):
        @operation(f"list{noun}", reply=page_of(StarterPolicy))
        def get(self, request: Request) -> Response:
            return whole_list(StarterPolicy(offers(**self.owner), many=True).data)

        @operation(f"turnOn{noun}", body=StarterChoice, query=WaitQuery, reply=TurnedOn)
        def post(self, request: Request) -> Response:
            """Store the chosen triggers, all or none. A repeat changes nothing, and nothing is made less strict."""
            done = turn_on_starter_set(**request_of(self))
            run = done.run and run_reply(self.actor, done.run, self.query["wait"])
            return Response({"Triggers": Trigger(done.triggers, many=True).data, "Changed": done.changed, "Run": run})

    class Preview(TriggerScoped):
        @operation(f"preview{noun}", body=StarterChoice, **STARTS_RUN)
        def post(self, request: Request) -> Response:
            """Each result's `TriggerResults` are the checks that its unit would fail. No gate closes."""
            return accepted(self, preview_starter_set(**request_of(self), idempotency_key=idempotency_key(self)))

    return [
        path(f"{prefix}/starter-set", StarterSet.as_view()),
        path(f"{prefix}/starter-set/preview", Preview.as_view()),
    ]


urlpatterns = [*_routes(ORG, "OrganizationStarterSet"), *_routes(SPACE, "StarterSet")]
