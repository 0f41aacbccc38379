"""Each way by which a text reaches a unit is held to the unit's live revision."""

import base64

import pytest

from tests.factories import KUBERNETES, drain
from tests.support.pipeline import line  # noqa: F401
from tests.support.repository import GIT_TARGET, git
from tests.support.sources import app, manifest  # noqa: F401
from units.models import Unit

pytestmark = pytest.mark.slow

GATE = "trigger/still"


def selecting(label):
    return manifest("shop") + f"  selector:\n    matchLabels: {{app: {label}}}\n"


def guard(api, space):
    trigger = {"Slug": "still", "ToolchainType": KUBERNETES, "FunctionName": "vet-immutable"}
    api.ok("POST", f"spaces/{space}/triggers", trigger)
    drain()


def test_a_promotion_a_working_copy_and_a_release(line):  # noqa: F811
    line.add("shop", selecting("one"), KUBERNETES)
    line.ship()
    guard(line.admin, "prod")
    line.merge(line.promote())
    line.release("prod")
    line.edit("shop", selecting("two"))
    line.ship()
    assert "differs from live revision 1" in line.change_set(line.promote())["Gates"][GATE]

    guard(line.admin, "dev")
    [file] = [each for each in line.editor.ok("GET", "spaces/dev/files")["Files"] if each["Unit"] == "shop"]
    local = {key: file[key] for key in ("Path", "UnitID", "Version")}
    local["Data"] = base64.b64encode(selecting("three").encode()).decode()
    assert "differs from live revision 2" in str(line.editor.ok("POST", "spaces/dev/files/check", {"Files": [local]}))

    line.edit("shop", selecting("three"))
    assert "differs from live revision 2" in line.gates(line.plan())[GATE]


def test_a_sync(app):  # noqa: F811
    app.admin.ok("POST", "spaces/app/targets", {"Slug": "there", **GIT_TARGET})
    app.take({"shop.yaml": selecting("one")})
    slug = next(each for each in Unit.objects.all() if each.head.text == selecting("one")).slug
    app.admin.ok("PATCH", f"spaces/app/units/{slug}", {"Target": "there"})
    app.admin.carry_out(f"spaces/app/units/{slug}/apply")
    git("pull", "origin", "main", folder=app.folder)  # the target has written to the same repository
    guard(app.admin, "app")
    assert "differs from live revision 1" in app.change_set(app.sync({"shop.yaml": selecting("two")}))["Gates"][GATE]
