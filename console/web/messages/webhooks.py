"""An organization's webhooks: their list, their form, and each one's deliveries."""

import json
from typing import Any

from django.http import HttpResponse
from django.utils.cache import add_never_cache_headers

from console.common.scope import ORG, WEBHOOK
from console.web.core.addresses import link
from console.web.core.fields import refusals_in
from console.web.core.visit import FORM, WRITE, Visit, route
from console.web.messages.webhook_form import WebhookForm
from units.messages.queries.bodies import body_of, type_of
from units.messages.queries.webhooks import get_delivery, list_deliveries, list_webhooks, standing_of
from units.messages.services import deliveries, webhooks
from units.models import Delivery, DeliveryStatus, Role, Webhook


def webhook_list(visit: Visit) -> HttpResponse:
    page = visit.paginate(list_webhooks(actor=visit.actor, organization=visit.organization))
    return _render(visit, "list", page=page, rows=[(each, standing_of(each)) for each in page])


def create(visit: Visit) -> HttpResponse:
    visit.require(Role.ADMIN)
    form = WebhookForm(visit.posted, visit.organization, None)
    if form.is_valid():
        with refusals_in(form):
            made = webhooks.create_webhook(actor=visit.actor, organization=visit.organization, **form.cleaned_data)
            return _with_secret(visit, *made)
    return _render(visit, "edit", form=form)


def edit(visit: Visit) -> HttpResponse:
    webhook = visit.webhook
    form = WebhookForm(visit.posted, visit.organization, webhook)
    if form.is_valid():
        with refusals_in(form), form.baseline.unchanged(form.cleaned_data) as stored:
            saved = webhooks.update_webhook(actor=visit.actor, webhook=stored, **form.cleaned_data)
            return visit.redirect(_address(saved), f"Saved webhook {saved.slug}.")
    return _render(visit, "edit", form=form, webhook=webhook, here=_address(webhook))


def show(visit: Visit) -> HttpResponse:
    return _deliveries(visit, visit.webhook)


def rotate(visit: Visit) -> HttpResponse:
    """Its own page asks first. A repeat of the form is led back to that."""
    webhook = visit.webhook
    if visit.posted is None:
        return _render(visit, "rotate", webhook=webhook, here=_address(webhook))
    return _with_secret(visit, *webhooks.rotate_secret(actor=visit.actor, webhook=webhook))


def send_test(visit: Visit) -> HttpResponse:
    webhook = visit.webhook
    deliveries.send_test(actor=visit.actor, webhook=webhook)
    return visit.redirect(_address(webhook), "Queued a test.")


def retry(visit: Visit) -> HttpResponse:
    webhook = visit.webhook
    delivery = get_delivery(actor=visit.actor, webhook=webhook, message_id=visit.kwargs["delivery"])
    deliveries.retry_delivery(actor=visit.actor, webhook=webhook, delivery=delivery)
    return visit.redirect(_address(webhook), "Queued the delivery again.")


def delete(visit: Visit) -> HttpResponse:
    webhook = visit.webhook
    webhooks.delete_webhook(actor=visit.actor, webhook=webhook)
    return visit.redirect(link(visit.organization, "webhooks"), f"Deleted webhook {webhook.slug}.")


def _with_secret(visit: Visit, webhook: Webhook, secret: str) -> HttpResponse:
    """The secret goes into this reply alone. A redirect would have to store it somewhere on the way."""
    response = _deliveries(visit, webhook, secret=secret)
    add_never_cache_headers(response)
    return response


def _deliveries(visit: Visit, webhook: Webhook, secret: str = "") -> HttpResponse:
    status = visit.query("status")
    page = visit.paginate(list_deliveries(actor=visit.actor, webhook=webhook, status=status))
    return _render(
        visit,
        "show",
        webhook=webhook,
        here=_address(webhook),
        standing=standing_of(webhook),
        secret=secret,
        page=page,
        rows=[(each, type_of(each), _indented_body(each)) for each in page],
        pending=any(each.status == DeliveryStatus.PENDING for each in page),
        status=status,
        statuses=DeliveryStatus.values,
    )


def _indented_body(delivery: Delivery) -> str:
    body = body_of(delivery)
    return json.dumps(json.loads(body), indent=2, ensure_ascii=False) if body else ""


def _address(webhook: Webhook) -> str:
    return link(webhook.organization, "webhook", webhook.slug)


def _render(visit: Visit, name: str, **context: Any) -> HttpResponse:
    crumbs = [("Webhooks", link(visit.organization, "webhooks"))]
    return visit.render(f"messages/webhooks/{name}.html", tab="organization-webhooks", crumbs=crumbs, **context)


urlpatterns = [
    route(f"{ORG}/webhooks", webhook_list, "organization-webhooks"),
    route(f"{ORG}/new-webhook", create, "organization-new-webhook", FORM),
    route(WEBHOOK, show, "organization-webhook"),
    route(f"{WEBHOOK}/settings", edit, "organization-webhook-settings", FORM),
    route(f"{WEBHOOK}/rotate-secret", rotate, "organization-webhook-rotate", FORM),
    route(f"{WEBHOOK}/test", send_test, "organization-webhook-test", WRITE),
    route(f"{WEBHOOK}/delete", delete, "organization-webhook-delete", WRITE),
    route(f"{WEBHOOK}/deliveries/<uuid:delivery>/retry", retry, "organization-webhook-retry", WRITE),
]
