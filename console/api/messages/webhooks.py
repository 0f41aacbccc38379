"""An organization's webhooks, and what was sent to them."""

from functools import cached_property
from typing import Any

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import Boolean, Integer, Shape, Text, Uuid
from console.api.core.paging import PageQuery, page
from console.common.scope import ORG, WEBHOOK
from units import models
from units.messages.queries.bodies import body_of, type_of
from units.messages.queries.webhooks import get_delivery, list_deliveries, list_webhooks, standing_of
from units.messages.services import deliveries, webhooks


class Webhook(Shape):
    ID = Uuid(source="id")
    Slug = Text(source="slug")
    URL = Text(source="url", help_text="With `…` in place of a query, and of a Slack address's path.")
    Events = serializers.ListField(source="events", child=Text())
    Spaces = serializers.ListField(source="space_slugs", child=Text(), help_text="Empty for all.")
    Format = Text(source="format")
    Enabled = Boolean(source="enabled")
    Owner = Text(source="user.username", help_text="Who saved it last. It sends only while they are an admin.")
    ExpiresAt = serializers.DateTimeField(
        source="token.expires_at", allow_null=True, help_text="Of the token that saved it. It then stops."
    )
    Status = Text(default="", help_text="`Untried`, `Working`, `Failing`, `Stopped` or `Off`.")
    Problem = Text(default="", help_text="Why it is failing or stopped.")
    Waiting = Integer(default=0, help_text="Deliveries that are still to be tried.")
    OldSecretUntil = serializers.DateTimeField(source="old_secret_until", allow_null=True)
    CreatedAt = serializers.DateTimeField(source="created_at")
    UpdatedAt = serializers.DateTimeField(source="updated_at")

    def to_representation(self, instance: models.Webhook) -> dict[str, Any]:
        status, problem, waiting = standing_of(instance)
        return {**super().to_representation(instance), "Status": status, "Problem": problem, "Waiting": waiting}


class WebhookWithSecret(Webhook):
    Secret = Text(help_text="Signs each request. It is not shown again.")


class WebhookChanges(Shape):
    Slug = Text(source="slug", required=False)
    URL = Text(source="url", required=False)
    Events = serializers.ListField(source="events", child=Text(), required=False)
    Spaces = serializers.ListField(source="spaces", child=Text(), required=False, help_text="Default, or empty: all.")
    Format = Text(source="format", required=False, help_text="`Standard` (the default) or `Slack`.")
    Enabled = Boolean(source="enabled", required=False, help_text="While it is off, events pass it by.")


class NewWebhook(WebhookChanges):
    Slug = Text(source="slug")
    URL = Text(source="url")
    Events = serializers.ListField(source="events", child=Text(), help_text="Types, or patterns: `release.*`, `*`.")


class Delivery(Shape):
    ID = Uuid(source="message_id", help_text="The `webhook-id` header of each attempt, and the event's ID.")
    Type = Text(default="")
    Status = Text(source="status", help_text="`Pending`, `Retrying`, `Delivered`, `Failed` or `Skipped`.")
    Attempts = Integer(source="attempts")
    ResponseStatus = Integer(source="response_status", allow_null=True, help_text="Of the last attempt, if answered.")
    Error = Text(source="error", help_text="Why the last attempt failed.")
    Body = Text(default=None, allow_null=True, help_text="Of the last request.")
    LastAttemptAt = serializers.DateTimeField(source="attempted_at", allow_null=True)
    NextAttemptAt = serializers.DateTimeField(source="due_at", allow_null=True)
    CreatedAt = serializers.DateTimeField(source="created_at")

    def to_representation(self, instance: models.Delivery) -> dict[str, Any]:
        return {**super().to_representation(instance), "Type": type_of(instance), "Body": body_of(instance)}


class DeliveryQuery(PageQuery):
    status = serializers.ChoiceField(models.DeliveryStatus.values, required=False)


def _with_secret(webhook: models.Webhook, secret: str) -> dict[str, Any]:
    return {**Webhook(webhook).data, "Secret": secret}


class Webhooks(Scoped):
    @operation("listWebhooks", query=PageQuery, reply=page_of(Webhook))
    def get(self, request: Request) -> Response:
        rows = list_webhooks(actor=self.actor, organization=self.organization)
        return page(request, self.query, rows, Webhook, "slug")

    @operation("createWebhook", body=NewWebhook, reply=WebhookWithSecret, status=201)
    def post(self, request: Request) -> Response:
        """It gets the events that are written from now on."""
        made = webhooks.create_webhook(actor=self.actor, organization=self.organization, **self.body)
        return Response(_with_secret(*made), 201)


class OfWebhook(Scoped):
    @cached_property
    def delivery(self) -> models.Delivery:
        return get_delivery(actor=self.actor, webhook=self.webhook, message_id=self.kwargs["delivery"])


class OneWebhook(OfWebhook):
    @operation("getWebhook", reply=Webhook)
    def get(self, request: Request) -> Response:
        return Response(Webhook(self.webhook).data)

    @operation("updateWebhook", body=WebhookChanges, reply=Webhook)
    def patch(self, request: Request) -> Response:
        """The caller becomes its owner, even if no field changes. Deliveries that wait are tried at once."""
        return Response(Webhook(webhooks.update_webhook(actor=self.actor, webhook=self.webhook, **self.body)).data)

    @operation("deleteWebhook", status=204)
    def delete(self, request: Request) -> Response:
        """Its deliveries go with it, sent or not."""
        webhooks.delete_webhook(actor=self.actor, webhook=self.webhook)
        return Response(status=204)


class Rotation(OfWebhook):
    @operation("rotateWebhookSecret", reply=WebhookWithSecret)
    def post(self, request: Request) -> Response:
        """Until `OldSecretUntil`, each request is signed with both secrets."""
        return Response(_with_secret(*webhooks.rotate_secret(actor=self.actor, webhook=self.webhook)))


class WebhookTest(OfWebhook):
    @operation("testWebhook", reply=Delivery, status=202)
    def post(self, request: Request) -> Response:
        """Queue a message of type `webhook.test`."""
        return Response(Delivery(deliveries.send_test(actor=self.actor, webhook=self.webhook)).data, 202)


class Deliveries(OfWebhook):
    @operation("listDeliveries", query=DeliveryQuery, reply=page_of(Delivery))
    def get(self, request: Request) -> Response:
        """Newest first."""
        rows = list_deliveries(actor=self.actor, webhook=self.webhook, status=self.query.get("status", ""))
        return page(request, self.query, rows, Delivery, "-id")


class OneDelivery(OfWebhook):
    @operation("getDelivery", reply=Delivery)
    def get(self, request: Request) -> Response:
        return Response(Delivery(self.delivery).data)


class Retry(OfWebhook):
    @operation("retryDelivery", reply=Delivery, status=202)
    def post(self, request: Request) -> Response:
        """Send it again now, with the same ID, whatever became of it."""
        queued = deliveries.retry_delivery(actor=self.actor, webhook=self.webhook, delivery=self.delivery)
        return Response(Delivery(queued).data, 202)


urlpatterns = [
    path(f"{ORG}/webhooks", Webhooks.as_view()),
    path(WEBHOOK, OneWebhook.as_view()),
    path(f"{WEBHOOK}/rotate-secret", Rotation.as_view()),
    path(f"{WEBHOOK}/test", WebhookTest.as_view()),
    path(f"{WEBHOOK}/deliveries", Deliveries.as_view()),
    path(f"{WEBHOOK}/deliveries/<uuid:delivery>", OneDelivery.as_view()),
    path(f"{WEBHOOK}/deliveries/<uuid:delivery>/retry", Retry.as_view()),
]
