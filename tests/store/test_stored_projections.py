"""Functions and saves start from a projection only if it is that of the text at hand."""

import pytest

from functions.model.projection import project
from functions.toolchains.table import parse_config
from tests.factories import MANIFEST, make_unit
from units.common.errors import Invalid
from units.models import Projection, Unit
from units.store.queries.projections import projection_of, with_head_projections
from units.store.services.revisions import save_text

pytestmark = pytest.mark.postgres


def test_the_projection_of_a_newer_head_is_not_given(world):
    loaded = with_head_projections(Unit.objects.all()).get()
    assert loaded.head_projection == projection_of(loaded.head) == project(parse_config(loaded.toolchain, MANIFEST))
    save_text(actor=world.editor, unit=world.unit, text=MANIFEST.replace("replicas: 2", "replicas: 3"), base_number=1)
    assert projection_of(loaded.head) == ""


def test_an_outdated_projection_is_not_given(world):
    Projection.objects.update(outdated=True)
    assert with_head_projections(Unit.objects.all()).get().head_projection == projection_of(world.unit.head) == ""


def test_a_save_of_a_large_unit(world):
    text = "---\n".join(MANIFEST.replace("name: web", f"name: web-{number}") for number in range(50))
    unit = make_unit(world.editor, world.unit.space, "large", text)
    changed = text.replace("        - name: web-7\n", "        - name: other\n")
    [mutation] = save_text(actor=world.editor, unit=unit, text=changed, base_number=1).revision.mutations
    assert mutation["Resource"]["ResourceName"] == "shop/web-7"
    assert [*mutation["PathMutationMap"]] == ["spec.template.spec.containers.0.name"]
    assert projection_of(unit.head) == project(parse_config(unit.toolchain, changed))
    with pytest.raises(Invalid, match=f"line {changed.count(chr(10)) + 1}"):
        save_text(actor=world.editor, unit=unit, text=f"{changed}a: b: c\n", base_number=2)
