"""Scripts for `manage.py shell`, which fill and read a database of either kind in a process of its own."""

import json
import sys
from datetime import datetime

from django.apps import apps
from django.conf import settings

from console.runtime.database import migrate
from tests.factories import drain, make_space, make_trigger, make_unit
from tests.support.server import CHECKOUT
from units.access.services.groups import add_group_member, create_group, set_group_role
from units.access.services.service_accounts import create_service_account
from units.access.services.tokens import create_token, shut_out_token
from units.changesets.queries.digests import digest_of
from units.changesets.services.drafts import Draft, prepare_items
from units.changesets.services.items import put_items
from units.changesets.services.looks import mark_viewed
from units.changesets.services.merges import merge_change_set
from units.changesets.services.remarks import add_remark
from units.changesets.services.reviews import review
from units.changesets.services.sets import open_change_set
from units.delivery.services.freezes import create_freeze, update_freeze
from units.delivery.services.operations import start_operation
from units.delivery.services.targets import create_target
from units.demo import ADMIN, load_demo
from units.functions.services import create_function
from units.lineage.services.clones import clone_unit
from units.lineage.services.upgrades import start_upgrade
from units.messages.services.deliveries import send_test
from units.messages.services.webhooks import create_webhook, rotate_secret
from units.models import Actor, OperationKind, Stance, Unit, User
from units.promotion.services.promotions import start_promotion
from units.releases.queries.releases import release_of
from units.releases.services.applying import apply_release, roll_back
from units.releases.services.health import Report, report_health
from units.releases.services.planning import plan_release
from units.sources.backends.backend import File, Snapshot
from units.sources.services.intakes import take_in
from units.sources.services.plans import Intake
from units.sources.services.sources import create_source
from units.store.queries.redacted_values import without_redacted
from units.store.services.redactions import redact
from units.store.services.revisions import save_text

REDACTED_VALUE = "planted-and-redacted"


def call(server, function):
    script = f"import sys; sys.path.append({str(CHECKOUT)!r}); import {__name__} as it; it.{function.__name__}()"
    done = server.manage("shell", "--no-imports", "-c", script)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout or "null")


def fill():
    """The demo, with credentials, state, a conflict, and text that is easy to spoil."""

    settings.HEDGEROW_SETTLE_SECONDS = 0  # As in `tests.settings`, since `drain` does not wait.
    migrate()
    load_demo()
    admin, unit = Actor(User.objects.get(username=ADMIN)), Unit.objects.get(slug="namespace", space__slug="dev")
    scope = {"actor": admin, "organization": unit.space.organization}
    webhook, _ = create_webhook(
        **scope, slug="chat", url="http://127.0.0.1/?planted-token", events=["*"], spaces=["dev"]
    )
    send_test(actor=admin, webhook=rotate_secret(actor=admin, webhook=webhook)[0])
    plan = plan_release(actor=admin, space=unit.space)
    drain()
    apply_release(actor=admin, release=release_of(plan))
    drain()
    freeze = create_freeze(
        actor=admin,
        space=unit.space,
        slug="now",
        start=datetime.fromisoformat("2020-01-01"),
        end=datetime.fromisoformat("2999-01-01"),
    )
    rollback = roll_back(actor=admin, release=release_of(plan), override_reason="Urgent")
    drain()
    update_freeze(actor=admin, freeze=freeze, end=datetime.fromisoformat("2021-01-01"))
    assert report_health(
        actor=admin, space=unit.space, report=Report([*release_of(rollback).versions.values()], "Healthy")
    )
    config, credentials = {"Server": "https://127.0.0.1:1"}, {"Token": "planted-token"}
    create_target(
        actor=admin, space=unit.space, slug="cluster", provider="Kubernetes", config=config, credentials=credentials
    )
    start_operation(**scope, kind=OperationKind.APPLY, unit=unit)
    text = (
        'apiVersion: v1\r\nkind: ConfigMap\r\nmetadata: {name: a}\r\ndata: {odd: "\\0 \u00e9 \U0001f33f", level: one}'
    )
    base = make_unit(admin, unit.space, "base", text, labels={"z": "1", "a": "\u00e9"})
    clone = clone_unit(actor=admin, unit=base, space=unit.space, slug="copy")
    for each, level in [(base, "two"), (clone, "three")]:
        save_text(actor=admin, unit=each, text=text.replace("one", level), base_number=None)
    start_upgrade(**scope, unit=clone)
    drain()
    change_set = open_change_set(
        admin, scope["organization"], "Odd \u00e9", items=prepare_items([Draft(unit=base, text=text)])
    )
    on_set = {"actor": admin, "change_set": change_set}
    review(**on_set, stance=Stance.REQUEST_CHANGES, digest=digest_of(change_set, admin), comment="Not yet")
    mark_viewed(**on_set, digests=[change_set.items.get().digest])
    put_items(admin, change_set, prepare_items([Draft(unit=base, text=text + "\n")]))
    add_remark(**on_set, comment="Odd \u00e9", space=base.space, slug=base.slug, line=4)
    after = make_space(admin, scope["organization"], "after")
    after.upstream = unit.space
    after.save()
    start_promotion(actor=admin, space=after)
    drain()
    _sync(admin, make_space(admin, scope["organization"], "synced"), text)
    _give_access(scope, unit.space)
    create_function(**scope, slug="fine", kind="Check", program="def validate(r):\n  return True  # \u00e9")
    make_trigger(admin, after, "fine", "saved/fine")
    redact(**scope, value=REDACTED_VALUE)
    start_operation(**scope, kind=OperationKind.PLAN, unit=unit)  # left queued


def _give_access(scope, space):
    """A service account in a group, and a scoped token that made its token and was shut out."""
    admin = scope["actor"]
    account = create_service_account(**scope, name="ci", role="editor")
    group = create_group(**scope, slug="owners", role="approver", sign_on_group="Odd \u00e9")
    add_group_member(actor=admin, group=group, membership=account)
    set_group_role(actor=admin, space=space, group=group, role="admin")
    parent, _ = create_token(actor=admin, name="parent", org=space.organization.slug)
    create_token(actor=Actor(admin.user, parent), account=account, name="ci", role="editor", spaces=[space.slug])
    shut_out_token(**scope, token=parent)


def _sync(admin, space, text):
    config, credentials = {"URL": "https://127.0.0.1:1/a.git"}, {"Username": "a", "Password": "planted-token"}
    source = create_source(actor=admin, space=space, slug="repo", kind="Git", config=config, credentials=credentials)
    snapshot = Snapshot({"Commit": "0" * 40}, [File("a.yaml", text.encode(), "a.yaml")])
    change_set = take_in(admin, Intake(space=space, source=source, snapshot=snapshot)).change_set
    merge_change_set(admin, change_set, digest_of(change_set, admin))
    drain()


def tables():

    found = {
        model._meta.label_lower: sorted(json.dumps(row, default=str, sort_keys=True) for row in model.objects.values())
        for model in apps.get_models(include_auto_created=True)
    }
    json.dump(found, sys.stdout)


def masked():
    """What is kept of the redacted value when a target reports it."""
    json.dump(without_redacted(Unit.objects.get(slug="base").space.organization_id, REDACTED_VALUE), sys.stdout)
