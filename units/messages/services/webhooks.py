"""Setting up webhooks. Whoever saves one becomes its owner, with whose rights it sends."""

import base64
import re
import secrets
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import httpx
from django.conf import settings
from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from units.access import audit
from units.access.queries.roles import require_in_organization
from units.access.services.lifetimes import inherited_life
from units.common import clean
from units.common.errors import Conflict, Invalid
from units.common.lookup import find
from units.common.records import unique
from units.common.sealing import WrongKey, seal, unseal
from units.messages.queries.webhooks import lane_of
from units.models import Actor, Delivery, EventType, Organization, Role, Space, Webhook, WebhookFormat
from units.providers.downloads import origin

URL_LENGTH = 2_000
HIDDEN = "…"  # in a shown address, for what may be a credential
_HOST = re.compile(rb"[\w.:-]+")
PATTERNS = ["*", *sorted({f"{name.partition('.')[0]}.*" for name in EventType.values})]


def create_webhook(*, actor: Actor, organization: Organization, **values: Any) -> tuple[Webhook, str]:
    """Takes slug, url and events, and optionally spaces, format and enabled. Returns the secret too."""
    require_in_organization(actor, organization, Role.ADMIN)
    secret = _new_secret()
    with unique(f"A webhook named {values['slug']} already exists."):
        if organization.webhooks.count() >= (most := settings.HEDGEROW_MAX_WEBHOOKS):
            raise Conflict(f"An organization is limited to {most:,} webhooks (HEDGEROW_MAX_WEBHOOKS).")
        webhook = Webhook(organization=organization, sealed_secret=seal(secret))
        _save(webhook, _owner(actor), **values)
        audit.record(actor, "webhook.create", organization, **_details(webhook))
    return webhook, secret


def update_webhook(*, actor: Actor, webhook: Webhook, **values: Any) -> Webhook:
    """Change the fields that are given, and try at once whatever waits for another attempt."""
    require_in_organization(actor, webhook.organization, Role.ADMIN)
    with unique(f"A webhook named {values.get('slug')} already exists."):
        owner, stored = _owner(actor), _lock(webhook)
        _save(stored, owner, **values)
        Delivery.objects.filter(lane=lane_of(stored), due_at__isnull=False, lease_token=None).update(due_at=Now())
        audit.record(actor, "webhook.update", stored.organization, **_details(stored))
    return stored


@transaction.atomic
def rotate_secret(*, actor: Actor, webhook: Webhook) -> tuple[Webhook, str]:
    """The old secret signs as well for a while, so that the receiver can change over without refusing anything."""
    require_in_organization(actor, webhook.organization, Role.ADMIN)
    stored, secret = _lock(webhook), _new_secret()
    try:
        stored.sealed_old_secret = seal(unseal(stored.sealed_secret))
        stored.old_secret_until = timezone.now() + timedelta(seconds=settings.HEDGEROW_OLD_SECRET_SECONDS)
    except WrongKey:
        stored.sealed_old_secret, stored.old_secret_until = "", None
    stored.sealed_secret, stored.updated_at = seal(secret), timezone.now()
    stored.save()
    audit.record(actor, "webhook.rotate_secret", stored.organization, Slug=stored.slug)
    return stored, secret


@transaction.atomic
def delete_webhook(*, actor: Actor, webhook: Webhook) -> None:
    """Its deliveries go with it, sent or not."""
    require_in_organization(actor, webhook.organization, Role.ADMIN)
    stored = _lock(webhook)
    audit.record(actor, "webhook.delete", stored.organization, **_details(stored))
    stored.delete()


def _owner(actor: Actor) -> Actor:
    """With a limited token, the webhook lasts no longer than that does."""
    return Actor(actor.user, inherited_life(actor).parent)


def _lock(webhook: Webhook) -> Webhook:
    return find(Webhook.objects.select_for_update(no_key=True), "webhook", pk=webhook.pk)


def _new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()


def _save(
    webhook: Webhook, owner: Actor, *, url: str | None = None, spaces: Sequence[str] | None = None, **values: Any
) -> None:
    for name, value in (values | owner.as_fields()).items():
        setattr(webhook, name, value)
    clean.slug(webhook.slug)
    if webhook.format not in WebhookFormat.values:
        raise Invalid(f"Format must be one of: {', '.join(WebhookFormat.values)}.", field="Format")
    webhook.events = _events(webhook.events)
    if url is not None and not (HIDDEN in url and url == webhook.url):
        webhook.sealed_url, webhook.url = seal(_address(url)), url
    webhook.url = _shown(webhook.url, webhook.format)
    webhook.updated_at = timezone.now()
    webhook.save()
    if spaces is not None:
        webhook.spaces.set(_spaces(webhook, spaces))


def _events(names: Sequence[str]) -> list[str]:
    known = f"Known are {', '.join(EventType.values)}, and patterns such as release.* and *."
    if not names:
        raise Invalid(f"Events must name at least one type. {known}", field="Events")
    for name in names:
        if name not in EventType.values and name not in PATTERNS:
            raise Invalid(f"There is no event of type {name[:100]!r}. {known}", field="Events")
    return list(dict.fromkeys(names))


def _spaces(webhook: Webhook, slugs: Sequence[str]) -> list[Space]:
    """A space that was chosen and then deleted may stay, since without it the webhook might cover all others."""
    known = {space.slug: space for space in (*webhook.spaces.all(), *webhook.organization.spaces.undeleted())}
    for slug in slugs:
        if slug not in known:
            raise Invalid(f"There is no space named {slug[:200]!r}.", field="Spaces")
    return [known[slug] for slug in slugs]


def _address(url: str) -> str:
    """Only its form is checked. Where it leads is checked at each connection."""
    clean.line(url, "URL", URL_LENGTH)
    if HIDDEN in url:
        raise Invalid(f"{HIDDEN} stands for a hidden part of the address. Give the whole of it.", field="URL")
    try:
        parsed = httpx.URL(url)
        named = parsed.host and _HOST.fullmatch(parsed.raw_host)
        valid = named and parsed.scheme in ("http", "https") and (parsed.port is None or 0 < parsed.port < 2**16)
    except (httpx.InvalidURL, ValueError):
        valid = False
    if not valid or " " in url:
        raise Invalid("URL must look like https://HOST/PATH, or the same with http.", field="URL")
    if parsed.userinfo:
        raise Invalid("URL cannot hold a user name or password. The signature tells who sends.", field="URL")
    return url


def _shown(url: str, format_name: str) -> str:
    """Slack's addresses are credentials, and a query often holds one."""
    if format_name == WebhookFormat.SLACK:
        return f"{origin(url)}/{HIDDEN}"
    before, _, query = url.partition("?")
    return f"{before}?{HIDDEN}" if query else url


def _details(webhook: Webhook) -> dict[str, object]:
    return {
        "Slug": webhook.slug,
        "Receiver": origin(webhook.url),
        "Format": webhook.format,
        "Events": webhook.events,
        "Spaces": webhook.space_slugs,
        "Enabled": webhook.enabled,
    }
