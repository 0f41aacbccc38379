"""Managing sources, and asking workers to read them."""

from collections.abc import Collection
from datetime import timedelta
from typing import TypedDict

from django.db import transaction
from django.utils import timezone

from units.access import audit
from units.access.queries.roles import require_in_space
from units.changesets.services.sets import close_change_set, may_keep
from units.common import clean
from units.common.clean import provider_refusals
from units.common.errors import Invalid, NotFound
from units.common.lookup import find
from units.common.records import unique
from units.common.sealing import seal_credentials, unseal
from units.delivery.services.repositories import claim_repository
from units.models import Actor, Role, Run, Source, SourceFile, Space
from units.providers.records import Json
from units.runs.services.runs import start_run
from units.sources.backends.table import get_backend
from units.sources.queries.fetching import enabled_backend, local_repository
from units.sources.queries.sources import SYNC_RUN, VERSIONS_RUN, open_sync
from units.sources.services.intakes import require_syncer

LONGEST_INTERVAL = 366 * 24 * 3600
PLACES = ("URL", "Repository")


class SourceParameters(TypedDict):
    Source: str  # its slug, then
    SourceID: str


def create_source(
    *,
    actor: Actor,
    space: Space,
    slug: str,
    kind: str,
    config: Json | None = None,
    credentials: Json | None = None,
    sync_seconds: int = 0,
) -> Source:
    """Opens no connection."""
    require_in_space(actor, space, Role.ADMIN)
    source = Source(space=space, slug=clean.slug(slug), kind=kind, author=actor.person)
    source.editors = {str(actor.person.pk): source.serial}
    _schedule(source, sync_seconds)
    _connect(source, {} if config is None else config, {} if credentials is None else credentials)
    with unique(f"Space {space.slug} already has a source named {slug}."):
        _claim_repository(source)
        source.save(force_insert=True)
        audit.record(actor, "source.create", space, Slug=slug, Kind=kind)
    return source


def update_source(
    *,
    actor: Actor,
    source: Source,
    slug: str | None = None,
    config: Json | None = None,
    credentials: Json | None = None,
    sync_seconds: int | None = None,
) -> Source:
    """Change what is given. Editors may change only the fields of the config that its backend names.

    A config that says where the files are replaces the whole. Any other changes only its fields, and None clears one.
    """
    space = source.space
    require_in_space(actor, space, Role.EDITOR)
    if config is not None and not isinstance(config, dict):
        raise Invalid("Config must be an object.", field="Config")
    with unique(f"Space {space.slug} already has a source named {slug}."):
        source = _locked(source)
        old = source.config
        editable = get_backend(source.kind).editable
        others = slug not in (None, source.slug) or sync_seconds not in (None, source.sync_seconds)
        if others or credentials is not None or not editable or _changed(old, old | (config or {})) - {*editable}:
            require_in_space(actor, space, Role.ADMIN)
        source.slug = source.slug if slug is None else clean.slug(slug)
        if sync_seconds not in (None, source.sync_seconds):
            _schedule(source, sync_seconds)
        if config is not None or credentials is not None:
            _reconnect(source, config or {}, credentials)
        if _changed(old, source.config) - {*editable}:  # by leaving a field out
            require_in_space(actor, space, Role.ADMIN)
        if changed := sorted(_changed(old, source.config)):
            _drop_old_versions(source, changed)
            source.serial += 1
            source.editors[str(actor.person.pk)] = source.serial
        source.author, source.updated_at = actor.person, timezone.now()
        source.save()
        details = {"Slug": source.slug, "Config": changed, "Credentials": credentials is not None}
        audit.record(actor, "source.update", space, **details)
    return source


@transaction.atomic
def delete_source(*, actor: Actor, source: Source) -> None:
    """Its units stay, and so do their bases, for any source that brings the same paths. Its change set is closed."""
    require_in_space(actor, source.space, Role.ADMIN)
    source = _locked(source)
    if (sync := open_sync(source.space, source)) and may_keep(actor, sync.change_set):
        close_change_set(actor=actor, change_set=sync.change_set)
    SourceFile.objects.filter(source=source).update(source=None, serial=0)
    audit.record(actor, "source.delete", source.space, Slug=source.slug)
    source.delete()


@transaction.atomic
def start_sync(*, actor: Actor, source: Source, idempotency_key: str = "") -> Run:
    """Queue the bringing of the source's files into a change set."""
    require_syncer(actor, source.space)
    _locked(source)
    run = source_run(actor, source, SYNC_RUN, f"Sync {source.space.slug} from {source.slug}")
    run.idempotency_key = clean.line(idempotency_key, "Idempotency-Key")
    started = start_run(run, [], Slug=source.slug)
    if started is run:
        Source.objects.filter(pk=source.pk).update(last_run=run)
    return started


def start_version_check(*, actor: Actor, source: Source) -> Run:
    require_in_space(actor, source.space, Role.EDITOR)
    return start_run(
        source_run(actor, source, VERSIONS_RUN, f"List the versions of {source.slug}"), [], Slug=source.slug
    )


def source_run(actor: Actor, source: Source, kind: str, description: str) -> Run:
    """Unsaved. A schedule needs no role: it carries out the source's settings, whoever saved them."""
    return Run(
        organization=source.space.organization,
        space=source.space,
        **actor.as_fields(),
        needed_role=Role.EDITOR if actor.user else Role.NONE,
        kind=kind,
        parameters=SourceParameters(Source=source.slug, SourceID=str(source.pk)),
        description=description,
    )


def source_of_run(run: Run, parameters: SourceParameters) -> Source:
    """As it is now, if the run's actor may still read it."""
    source = Source.objects.select_related("space__organization").filter(pk=parameters["SourceID"]).first()
    if source is None:
        raise NotFound("The source was deleted.")
    require_syncer(run.actor, source.space)
    return source


def _locked(source: Source) -> Source:
    return find(source.space.sources.select_for_update(of=["self"], no_key=True), "source", pk=source.pk)


def _changed(old: Json, new: Json) -> set[str]:
    return {name for name in old | new if old.get(name) != new.get(name)}


def _drop_old_versions(source: Source, changed: Collection[str]) -> None:
    """What a worker last listed has to stay true without asking again."""
    version = source.config.get("Version")
    if not {*PLACES, "Chart"}.isdisjoint(changed) or ("Version" in changed and version not in source.versions):
        source.versions, source.versions_at, source.versions_failure, source.default_values = [], None, "", ""
    elif "Version" in changed:
        source.versions = source.versions[: source.versions.index(version)]


def _schedule(source: Source, seconds: int | None) -> None:
    source.sync_seconds = clean.count(seconds, "SyncSeconds", LONGEST_INTERVAL)
    source.sync_due_at = timezone.now() + timedelta(seconds=source.sync_seconds) if seconds else None


def _connect(source: Source, config: Json, credentials: Json) -> None:
    with provider_refusals("Kind"):
        source.config, credentials = enabled_backend(source.kind).validate(config, credentials)
    seal_credentials(source, credentials)


def _reconnect(source: Source, config: Json, credentials: Json | None) -> None:
    old = source.config
    given = config if any(map(config.get, PLACES)) else old | config
    config = {name: value for name, value in given.items() if value is not None}
    _connect(source, config, unseal(source.sealed_credentials) if credentials is None else credentials)
    repointing = {each.name for each in get_backend(source.kind).config_fields if each.repoints}
    if moved := ", ".join(sorted(_changed(old, source.config) & repointing)):
        if credentials is None and source.credential_names:
            message = f"Changing {moved} points the source elsewhere, so give its Credentials again."
            raise Invalid(message, field="Credentials")
        _claim_repository(source)


def _claim_repository(source: Source) -> None:
    if path := local_repository(source):
        claim_repository(source.space.organization_id, path)
