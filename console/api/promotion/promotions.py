"""Promoting a release, and the pipeline."""

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import Boolean, Integer, Shape, Text
from console.api.core.paging import whole_list
from console.api.core.runs import STARTS_RUN, accepted, idempotency_key
from console.common.scope import ORG, SPACE
from units.promotion.queries.stages import stages
from units.promotion.queries.steps import Step
from units.promotion.services.promotions import start_promotion


class NewPromotion(Shape):
    Release = Integer(source="release_number", required=False, help_text="Upstream's; the default is the live one.")


class LeftOut(Shape):
    Unit = Text()
    Reason = Text()


class EarlierChangeSet(Shape):
    Number = Integer(source="number")
    Title = Text(source="title")


class EarlierSync(Shape):
    Space = Text(source="sync.space.slug")
    Source = Text(source="sync.slug")
    Origin = serializers.DictField(source="sync.origin", child=Text())
    ChangeSet = Integer(source="sync.change_set.number")
    Units = serializers.ListField(source="units", child=Text(), help_text="Those of the promotion that it changed.")


class Behind(Shape):
    Space = Text(source="release.space.slug", allow_null=True, help_text="The upstream; null if it is hidden.")
    Release = Integer(source="release.number", allow_null=True)
    ChangeSets = EarlierChangeSet(source="change_sets", many=True, help_text="Those that you can see.")
    People = serializers.ListField(source="people", child=Text())
    LeftOut = LeftOut(source="left_out", many=True)
    Synced = EarlierSync(source="synced", many=True, help_text="What earlier stages took from their sources.")


class Stage(Shape):
    Space = Text(source="space.slug")
    Upstream = Text(source="upstream.slug", allow_null=True)
    Held = Boolean(source="space.held")
    Live = Integer(source="live.number", allow_null=True, help_text="The number of the live release.")
    Health = Text(source="live.health", allow_null=True)
    Incoming = Integer(source="incoming.number", allow_null=True, help_text="Upstream's, while it has something new.")
    ChangeSet = Integer(source="change_set.number", allow_null=True)
    Release = Integer(source="release.number", allow_null=True, help_text="The one that is under way.")
    Step = serializers.ChoiceField(Step.values, source="step", help_text="What comes next, if anything.")
    Waiting = Text(source="waiting", help_text="Why that has not happened.")
    Refusal = Text(source="refusal", help_text="Why you cannot take that step.")


class Promote(Scoped):
    @operation("promote", body=NewPromotion, **STARTS_RUN)
    def post(self, request: Request) -> Response:
        """Bring a release of the upstream into a change set. The finished run has its number, or null."""
        run = start_promotion(actor=self.actor, space=self.space, idempotency_key=idempotency_key(self), **self.body)
        return accepted(self, run)


class Pipeline(Scoped):
    @operation("getPipeline", reply=page_of(Stage))
    def get(self, request: Request) -> Response:
        """The spaces that you can see, in order, each with what is live and what comes next."""
        return whole_list(Stage(stages(actor=self.actor, organization=self.organization), many=True).data)


urlpatterns = [
    path(f"{ORG}/pipeline", Pipeline.as_view()),
    path(f"{SPACE}/promote", Promote.as_view()),
]
