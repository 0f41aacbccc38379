"""Runs of kinds Discover and Import. They work on a target instead of on units."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from functions.errors import ParseError
from functions.text.storable import storable_text
from units.access.queries.roles import require_in_space
from units.common.errors import Conflict, DomainError
from units.delivery.drivers import open_driver
from units.delivery.jobs.journal import fenced
from units.delivery.queries.owners import Site, claim_uid
from units.delivery.services import states
from units.delivery.services.discovery import DiscoverParameters, ImportParameters
from units.models import Batch, Discovered, Role, Run, RunResult, RunStatus, Target, Unit
from units.providers.discovery import OnlySecrets
from units.providers.driver import Driver
from units.providers.errors import ProviderError
from units.providers.records import Diagnostic, Found, Imported
from units.queue.failures import gave_up, out_of_attempts
from units.queue.leases import Lease
from units.queue.services import begin_work, report_end
from units.runs.services.results import new_result
from units.store.queries.redacted_values import config_without_redacted, without_redacted
from units.store.services.units import NewUnit, create_units

STORE_EVERY_SECONDS = 0.2
NAME_LENGTH = 100  # leaves room in a slug for a number


def discover(lease: Lease, batch: Batch, parameters: DiscoverParameters) -> None:
    _on_target(lease, batch, parameters["TargetID"], partial(_discover, lease, batch.run, parameters))


def import_resources(lease: Lease, batch: Batch, parameters: ImportParameters) -> None:
    _on_target(lease, batch, parameters["TargetID"], partial(_import, lease, batch.run, parameters))


def _on_target(lease: Lease, batch: Batch, target_id: str, work: Callable[[Target, Driver], None]) -> None:
    """Neither kind changes the target, so an attempt after a crash starts afresh."""
    run = batch.run
    begin_work(lease, run)
    try:
        if out_of_attempts(batch):
            raise Conflict(gave_up("the run").message)
        target = Target.objects.filter(pk=target_id).select_related("space").first()
        if target is None:
            raise Conflict("The target has been deleted.")
        require_in_space(run.actor, target.space, Role(run.needed_role))
        with open_driver(target) as driver:
            work(target, driver)
    except (ProviderError, DomainError) as error:
        with transaction.atomic():
            _store(lease, run, [_remark(run, {"Severity": "Error", "Message": str(error)})])
            _finish(lease, run)


def _discover(lease: Lease, run: Run, parameters: DiscoverParameters, target: Target, driver: Driver) -> None:
    with fenced(lease):
        run.discovered.all().delete()
        Run.objects.filter(pk=run.pk).update(total=0, done=0, errors=0)
    stream = driver.discover(parameters["Query"])
    states.note_fingerprint(target, driver)
    for found in _in_groups(stream):
        _store(lease, run, [_row(run, each) for each in found])
    _finish(lease, run)


def _in_groups(stream: Iterator[Found]) -> Iterator[list[Found]]:
    """What has arrived, a few times a second. Storing a group notices a cancel, which stops the reading."""
    group: list[Found] = []
    due = 0.0
    try:
        for found in stream:
            group.append(found)
            if time.monotonic() >= due:
                yield group
                group, due = [], time.monotonic() + STORE_EVERY_SECONDS
    except ProviderError:
        yield group
        raise
    yield group


def _row(run: Run, found: Found) -> Discovered:
    return Discovered(
        run=run,
        identity=found["Identity"] or {},
        uid=claim_uid(found["Identity"], found.get("UID", "")) if found["Identity"] else "",
        display_name=storable_text(found["DisplayName"]),
        diagnostics=found["Diagnostics"],
        cut_short=found.get("CutShort", False),
        resource=found["Resource"] or {},
    )


def _remark(run: Run, diagnostic: Diagnostic) -> Discovered:
    return Discovered(run=run, diagnostics=[diagnostic])


@transaction.atomic
def _store(lease: Lease, run: Run, rows: Sequence[Discovered]) -> None:
    lease.hold()
    shown = [[row.identity, row.display_name, row.diagnostics, row.resource] for row in rows]
    for row, clean in zip(rows, without_redacted(run.organization_id, shown), strict=True):
        row.identity, row.display_name, row.diagnostics, row.resource = clean
    Discovered.objects.bulk_create(rows)
    found = sum(bool(row.identity) for row in rows)
    errors = sum(each["Severity"] == "Error" for row in rows for each in row.diagnostics)
    Run.objects.filter(pk=run.pk).update(total=F("total") + found, done=F("done") + found, errors=F("errors") + errors)


@transaction.atomic
def _finish(lease: Lease, run: Run) -> None:
    lease.hold()
    lease.batch.delete()
    stored = Run.objects.filter(pk=run.pk)
    failed = stored.filter(errors__gt=0).exists()
    stored.update(status=RunStatus.FAILED if failed else RunStatus.SUCCEEDED, finished_at=timezone.now())
    report_end(run)


def _import(lease: Lease, run: Run, parameters: ImportParameters, target: Target, driver: Driver) -> None:
    imports, warnings = _fetch(lease, parameters, driver)
    states.note_fingerprint(target, driver)
    site, slug = Site(target), parameters["Slug"]
    with fenced(lease):
        if not Target.objects.select_for_update(no_key=True).filter(pk=target.pk, updated_at=target.updated_at).first():
            raise Conflict("The target was changed meanwhile. Import again.")
        slugs = [slug] if slug else _free_slugs(target, imports, driver)
        new = [_new_unit(run, name, each) for name, each in zip(slugs, imports, strict=True)]
        units = create_units(actor=run.actor, space=target.space, new=new)
        for unit, imported in zip(units, imports, strict=True):
            states.update_unit(unit, target=target)
            states.store_imported(site, unit, driver, imported["State"])
        RunResult.objects.bulk_create(new_result(run, unit) for unit in units)
        Run.objects.filter(pk=run.pk).update(total=len(units), done=len(units))
        _store(lease, run, [_remark(run, {"Severity": "Warning", "Message": warning}) for warning in warnings])
        _finish(lease, run)


def _fetch(lease: Lease, parameters: ImportParameters, driver: Driver) -> tuple[list[Imported], list[str]]:
    """What each new unit holds, and the warnings. A Secret that is left out gets no unit, and fails no other."""
    identities = parameters["Identities"]
    groups = [identities] if parameters["Slug"] else [[identity] for identity in identities]
    imports, warnings, left_out = [], [], 0
    for group in groups:
        lease.hold()
        try:
            imports.append(driver.import_(group, include_secrets=parameters["IncludeSecrets"]))
        except OnlySecrets:
            if (left_out := left_out + 1) == len(groups):
                raise
            warnings.append(f"The Secret {group[0]['Values'].get('name')} was left out.")
        else:
            warnings += imports[-1]["Warnings"]
    return imports, warnings


def _new_unit(run: Run, slug: str, imported: Imported) -> NewUnit:
    try:
        text = config_without_redacted(run.organization_id, imported["Toolchain"], imported["Text"])
    except ParseError:
        raise Conflict(f"{slug} holds a redacted value, and cannot be read without it.") from None
    return NewUnit(slug=slug, toolchain=imported["Toolchain"], text=text, description=run.description)


def _free_slugs(target: Target, imports: Sequence[Imported], driver: Driver) -> list[str]:
    """A name for each, such as web-service, numbered where it is taken."""
    taken = set(Unit.objects.undeleted().filter(space=target.space).values_list("slug", flat=True))
    slugs = []
    for imported in imports:
        resources = without_redacted(target.space.organization_id, driver.live(imported["State"])["Resources"])
        words = [each[key].rpartition("/")[2] for each in resources[:1] for key in ("ResourceName", "ResourceType")]
        slug = name = re.sub(r"[^a-z0-9]+", "-", "-".join(words).lower()).strip("-")[:NAME_LENGTH] or "imported"
        number = 1
        while slug in taken:
            number += 1
            slug = f"{name}-{number}"
        taken.add(slug)
        slugs.append(slug)
    return slugs
