"""Each kind of run, when its actor loses their role between queueing it and a worker taking it."""

from contextlib import nullcontext

import pytest
from django.db import transaction

from tests.factories import MANIFEST, drain, invocation, make_trigger, make_unit
from tests.support.boxes import Memory
from tests.support.repository import git, put_on_git
from units.delivery.jobs import discovery
from units.models import Discovered, Membership, Revision, Run, RunKind, SpaceRole, User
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
    save_text(actor=acme.admin.user, unit=acme.unit, text=MANIFEST.replace("1.4", "1.5"), base_number=1)
    return "spaces/dev/units/copy/upgrade", {}


def link(acme):
    make_unit(
        acme.admin.user, acme.space, "needy", MANIFEST.replace("namespace: shop", "namespace: confighubplaceholder")
    )
    make_unit(acme.admin.user, acme.space, "namespace", NAMESPACE)
    return "spaces/dev/units/needy/links", {"ToUnit": "namespace"}


def on_git(acme, path, body=None, *, applied=True):
    put_on_git(acme.admin.user, acme.unit)
    if applied:
        finished(acme, f"{U}/apply")
    return path, body or {}


def import_discovered(acme):
    finished(acme, *on_git(acme, f"{GIT}/discover"))
    return f"{GIT}/import", {"Results": [Discovered.objects.get().pk], "Slug": "imported"}


@pytest.fixture(autouse=True)
def one_box_to_discover(monkeypatch):
    """A Git target cannot list what it holds, so a provider in memory answers for it."""
    provider = Memory()
    provider.boxes["a"] = {"name": "a"}
    monkeypatch.setattr(discovery, "open_driver", lambda target: nullcontext(provider))


# Each prepares, and returns the request that queues the run.
REQUESTS = {
    RunKind.FUNCTIONS: lambda acme: ("runs", SCALE),
    RunKind.COMMIT: lambda acme: (f"runs/{finished(acme, 'runs', {**SCALE, 'DryRun': True})}/commit", {}),
    RunKind.REVERT: lambda acme: (f"runs/{finished(acme, 'runs', SCALE)}/revert", {}),
    RunKind.UPGRADE: upgrade,
    RunKind.LINKS: link,
    RunKind.PLAN: lambda acme: on_git(acme, f"{U}/plan", applied=False),
    RunKind.APPLY: lambda acme: on_git(acme, f"{U}/apply", applied=False),
    RunKind.REFRESH: lambda acme: on_git(acme, f"{U}/refresh"),
    RunKind.DESTROY: lambda acme: on_git(acme, f"{U}/destroy", {"AllowDestructive": True}),
    RunKind.DISCOVER: lambda acme: on_git(acme, f"{GIT}/discover"),
    RunKind.IMPORT: import_discovered,
}
LOSSES = {
    "demoted": lambda user, space: Membership.objects.filter(user=user).update(role="viewer"),
    "removed": lambda user, space: Membership.objects.filter(user=user).delete(),
    "barred from the space": lambda user, space: SpaceRole.objects.create(
        membership=Membership.objects.get(user=user), space=space, role="none"
    ),
    "disabled": lambda user, space: User.objects.filter(pk=user.pk).update(is_active=False),
}


@pytest.mark.parametrize("kind", [kind for kind in RunKind if kind != RunKind.TRIGGERS])
def test_a_lost_role_stops_the_run(acme, kind):
    request = REQUESTS[kind](acme)
    drain()
    acme.approver.ok("POST", *request)
    run = Run.objects.get(actor=acme.approver.user, kind=kind)

    def effects():
        pushed = acme.space.targets.exists() and git("for-each-ref")
        return Revision.objects.count(), Discovered.objects.exclude(display_name="").count(), pushed

    before = effects()
    for name, lose in LOSSES.items():
        with transaction.atomic():
            lose(acme.approver.user, acme.space)
            drain()
            run.refresh_from_db()
            assert (run.status, effects()) == ("Failed", before), name
            transaction.set_rollback(True)
    drain()
    run.refresh_from_db()
    assert run.status == "Succeeded"


def test_triggers_still_check_what_a_removed_member_saved(acme):
    make_trigger(acme.admin.user, acme.space, "complete", "no-placeholders")
    drain()
    save_text(actor=acme.editor.user, unit=acme.unit, text=f"{MANIFEST}# edited\n", base_number=1)
    acme.admin.ok("DELETE", "members/editor")
    assert acme.viewer.ok("GET", U)["ApplyGates"]
    drain()
    assert not acme.viewer.ok("GET", U)["ApplyGates"]
