"""Each kind of run, when its actor loses their role between queueing it and a worker taking it."""

from contextlib import nullcontext
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from tests.factories import MANIFEST, drain, invocation, make_trigger, make_unit
from tests.support.boxes import Memory
from tests.support.repository import git, put_on_git
from units.changesets.queries.gates import CHECK_RUN
from units.changesets.services import runs as change_sets
from units.delivery.jobs import discovery
from units.delivery.services.discovery import DISCOVER_RUN, IMPORT_RUN
from units.lineage.services.links import LINKS_RUN
from units.lineage.services.upgrades import UPGRADE_RUN
from units.models import Discovered, Membership, OperationKind, Revision, Run, SpaceRole, User
from units.models.run import COMMIT_RUN, MERGE_RUN
from units.policy.services.checks import TRIGGERS_RUN
from units.queue.kinds import KINDS
from units.queue.services import queue_due_runs
from units.queue.sweep import sweep
from units.queue.worker import work_batch
from units.releases.queries.releases import RELEASE_RUN
from units.runs.queries.starter import STARTER_PREVIEW_RUN
from units.runs.services.changes import REVERT_RUN
from units.runs.services.runs import FUNCTIONS_RUN
from units.store.services.revisions import save_text

U = "spaces/dev/units/web"
GIT = "spaces/dev/targets/git"
SCALE = {"FunctionInvocations": [invocation("set-replicas", 3)]}
NAMESPACE = "apiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n"


def finished(acme, path, body=None):
    run = acme.admin.ok("POST", path, body or {})
    drain()
    return run["ID"]


def upgrade(acme):
    acme.admin.ok("POST", f"{U}/clone", {"Slug": "copy"})
    save_text(actor=acme.admin.actor, unit=acme.unit, text=MANIFEST.replace("1.4", "1.5"), base_number=1)
    return "spaces/dev/units/copy/upgrade", {}


def link(acme):
    make_unit(
        acme.admin.actor, acme.space, "needy", MANIFEST.replace("namespace: shop", "namespace: confighubplaceholder")
    )
    make_unit(acme.admin.actor, acme.space, "namespace", NAMESPACE)
    return "spaces/dev/units/needy/links", {"ToUnit": "namespace"}


def on_git(acme, path, body=None, *, applied=True):
    put_on_git(acme.admin.actor, acme.unit)
    if applied:
        finished(acme, f"{U}/apply")
    return path, body or {}


def import_discovered(acme):
    finished(acme, *on_git(acme, f"{GIT}/discover"))
    return f"{GIT}/import", {"Results": [Discovered.objects.get().pk], "Slug": "imported"}


def release(acme):
    finished(acme, *on_git(acme, "spaces/dev/releases", applied=False))
    return "spaces/dev/releases/1/apply", {}


def in_change_set(acme, verb, base=1):
    save_text(actor=acme.admin.actor, unit=acme.unit, text=f"# moved\n{MANIFEST}", base_number=1)
    item = {"Space": "dev", "Unit": "web", "Data": MANIFEST.replace("1.4", "1.5"), "BaseRevisionNum": base}
    digest = acme.admin.ok("POST", "change-sets", {"Title": "Ship it", "Items": [item]})["Digest"]
    bodies = {"merge": {"Digest": digest}, "update": {}}
    return (f"change-sets/1/{verb}", bodies[verb]) if verb in bodies else ("runs", {**SCALE, "ChangeSet": 1})


@pytest.fixture(autouse=True)
def one_box_to_discover(monkeypatch):
    """A Git target cannot list what it holds, so a provider in memory answers for it."""
    provider = Memory()
    provider.boxes["a"] = {"name": "a"}
    monkeypatch.setattr(discovery, "open_driver", lambda target: nullcontext(provider))


# Each prepares, and returns the request that queues the run.
REQUESTS = {
    FUNCTIONS_RUN: lambda acme: ("runs", SCALE),
    COMMIT_RUN: lambda acme: (f"runs/{finished(acme, 'runs', {**SCALE, 'DryRun': True})}/commit", {}),
    REVERT_RUN: lambda acme: (f"runs/{finished(acme, 'runs', SCALE)}/revert", {}),
    UPGRADE_RUN: upgrade,
    LINKS_RUN: link,
    MERGE_RUN: lambda acme: in_change_set(acme, "merge", base=2),
    change_sets.UPDATE_RUN: lambda acme: in_change_set(acme, "update"),
    change_sets.FUNCTIONS_RUN: lambda acme: in_change_set(acme, "run"),
    OperationKind.PLAN: lambda acme: on_git(acme, f"{U}/plan", applied=False),
    OperationKind.APPLY: lambda acme: on_git(acme, f"{U}/apply", applied=False),
    OperationKind.REFRESH: lambda acme: on_git(acme, f"{U}/refresh"),
    OperationKind.DESTROY: lambda acme: on_git(acme, f"{U}/destroy", {"AllowDestructive": True}),
    DISCOVER_RUN: lambda acme: on_git(acme, f"{GIT}/discover"),
    IMPORT_RUN: import_discovered,
    RELEASE_RUN: release,
}
# No request starts the checks, and only a large revert is a run. That one has the executor of an update.
UNASKED = (TRIGGERS_RUN, CHECK_RUN, change_sets.REVERT_RUN)
# A request waits for a whole run, and only admins preview the starter set, so those are tested with their features.
ON_UNITS_OR_TARGETS = [
    name for name, kind in KINDS.items() if name not in (*UNASKED, STARTER_PREVIEW_RUN) and not kind.whole
]
LOSSES = {
    "demoted": lambda user, space: Membership.objects.filter(user=user).update(role="viewer"),
    "removed": lambda user, space: Membership.objects.filter(user=user).delete(),
    "barred from the space": lambda user, space: SpaceRole.objects.create(
        membership=Membership.objects.get(user=user), space=space, role="none"
    ),
    "token revoked": lambda user, space: user.tokens.update(revoked_at=timezone.now()),
    "disabled": lambda user, space: User.objects.filter(pk=user.pk).update(is_active=False),
}


@pytest.mark.parametrize("kind", ON_UNITS_OR_TARGETS)
def test_a_lost_role_stops_the_run(acme, kind):
    request = REQUESTS[kind](acme)
    drain()
    acme.approver.ok("POST", *request)
    run = Run.objects.get(user=acme.approver.actor.user, kind=kind)

    def effects():
        pushed = acme.space.targets.exists() and git("for-each-ref")
        return Revision.objects.count(), Discovered.objects.exclude(display_name="").count(), pushed

    before = effects()
    for name, lose in LOSSES.items():
        if (kind, name) == (LINKS_RUN, "token revoked"):
            continue  # A link acts as its maker, and stays when their token ends.
        with transaction.atomic():
            lose(acme.approver.actor.user, acme.space)
            drain()
            run.refresh_from_db()
            assert (run.status, effects()) == ("Failed", before), name
            transaction.set_rollback(True)
    drain()
    run.refresh_from_db()
    assert run.status == "Succeeded"


@pytest.mark.parametrize("kind", ON_UNITS_OR_TARGETS)
def test_a_run_of_any_kind_can_wait_for_its_time(acme, kind, monkeypatch):
    request = REQUESTS[kind](acme)
    drain()
    with monkeypatch.context() as patch:
        save = Run.save
        later = timezone.now() + timedelta(hours=1)
        patch.setattr(Run, "save", lambda run, **options: (setattr(run, "not_before", later), save(run, **options)))
        acme.approver.ok("POST", *request)
    run = Run.objects.get(user=acme.approver.actor.user, kind=kind)
    queue_due_runs()
    work_batch(run.batches.get().pk)  # a stray message
    run.refresh_from_db()
    assert (run.status, sweep(), run.operations.count()) == ("Queued", 0, 0)

    Run.objects.filter(pk=run.pk).update(not_before=timezone.now() - timedelta(seconds=1))
    queue_due_runs()
    drain()
    run.refresh_from_db()
    assert (run.status, run.done) == ("Succeeded", 1)


def test_triggers_still_check_what_a_removed_member_saved(acme):
    make_trigger(acme.admin.actor, acme.space, "complete", "no-placeholders")
    drain()
    save_text(actor=acme.editor.actor, unit=acme.unit, text=f"{MANIFEST}# edited\n", base_number=1)
    acme.admin.ok("DELETE", "members/editor")
    assert acme.viewer.ok("GET", U)["ApplyGates"]
    drain()
    assert not acme.viewer.ok("GET", U)["ApplyGates"]
