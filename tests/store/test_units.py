"""Creating, changing, deleting and undeleting units and spaces."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from tests.factories import MANIFEST, make_space, make_unit, new_unit
from units.common.errors import Conflict, Invalid, NotFound
from units.models import AuditEvent, Unit
from units.store.queries.spaces import get_space, list_spaces
from units.store.queries.units import get_unit, list_units
from units.store.services.revisions import save_text
from units.store.services.spaces import delete_space, undelete_space, update_space
from units.store.services.units import create_units, delete_unit, undelete_unit, update_unit

pytestmark = pytest.mark.postgres


def slugs(world, **options):
    return [unit.slug for unit in list_units(actor=world.viewer, organization=world.org, **options)]


def test_a_new_unit_has_its_text_as_revision_one(world):
    head = get_unit(actor=world.viewer, space=world.space, slug="web").head
    assert (head.number, head.text, head.author, head.source) == (1, MANIFEST, world.editor.user, "Create")
    assert [mutation["Resource"]["ResourceName"] for mutation in head.mutations] == ["shop/web"]


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"slug": "a/b"}, "Slug"),
        ({"slug": ".."}, "Slug"),
        ({"slug": "a\n"}, "Slug"),
        ({"slug": "a" * 129}, "Slug"),
        ({"toolchain": "Cobol"}, "ToolchainType"),
        ({"text": "a: [1"}, "Data"),
        ({"text": MANIFEST + "# \0"}, "Data"),
        ({"text": MANIFEST + "# \ud800"}, "Data"),
        ({"labels": {"a": 1}}, "Labels"),
        ({"labels": {"": "a"}}, "Labels"),
        ({"labels": {"a": "\0"}}, "Labels"),
        ({"labels": ["a"]}, "Labels"),
        ({"annotations": {"a": "\udfff"}}, "Annotations"),
        ({"display_name": "two\nlines"}, "DisplayName"),
        ({"description": "\0"}, "Description"),
        ({"slug": "good"}, "Slug"),
    ],
)
def test_one_bad_unit_refuses_the_whole_list_and_is_named(world, fields, field):
    with pytest.raises(Invalid) as refusal:
        create_units(actor=world.editor, space=world.space, new=[new_unit("good"), new_unit(**{"slug": "b", **fields})])
    assert (refusal.value.field, refusal.value.index) == (field, 1)
    assert slugs(world) == ["web"]


def test_a_taken_slug_refuses_the_whole_list(world):
    with pytest.raises(Conflict, match="named web"):
        create_units(actor=world.editor, space=world.space, new=[new_unit("new"), new_unit("web")])
    assert slugs(world) == ["web"]


@pytest.mark.parametrize("count", [0, 1001])
def test_a_list_has_from_one_to_a_thousand_units(world, count):
    with pytest.raises(Invalid, match="1,000"):
        create_units(actor=world.editor, space=world.space, new=[new_unit(f"u{n}") for n in range(count)])


def test_creating_many_units_takes_no_more_queries_than_one(world, settings):
    settings.HEDGEROW_INTERACTIVE_UNITS = 0  # A large write has one more, to look for approval rules ahead.

    def queries(names):
        with CaptureQueriesContext(connection) as captured:
            create_units(actor=world.editor, space=world.space, new=[new_unit(name) for name in names])
        return len(captured)

    assert queries(["one"]) == queries([f"u{n}" for n in range(40)])


def test_an_update_audits_what_changed_and_nothing_else(world):
    update_unit(actor=world.editor, unit=world.unit, slug="web", labels={"tier": "front"})
    assert Unit.objects.get().labels == {"tier": "front"}
    assert AuditEvent.objects.latest("id").details == {"Labels": {"From": {}, "To": {"tier": "front"}}}


def test_renaming_onto_a_taken_slug_is_a_conflict(world):
    make_unit(world.editor, world.space, "api")
    with pytest.raises(Conflict, match="api"):
        update_unit(actor=world.editor, unit=world.unit, slug="api")
    assert world.unit.slug == "web"


@pytest.mark.parametrize("number", [-1, 101, 10**30, True, "2"])
def test_required_approvals_is_a_small_whole_number(world, number):
    with pytest.raises(Invalid, match="RequiredApprovals"):
        update_space(actor=world.admin, space=world.space, required_approvals=number)


def test_a_deleted_unit_frees_its_slug_and_comes_back_with_its_history(world):
    delete_unit(actor=world.editor, unit=world.unit)
    assert (slugs(world), slugs(world, deleted=True)) == ([], ["web"])
    with pytest.raises(NotFound):
        save_text(actor=world.editor, unit=world.unit, text=MANIFEST + "# more\n", base_number=1)

    make_unit(world.editor, world.space, "web", MANIFEST + "# another\n")
    with pytest.raises(Conflict, match="now named web"):
        undelete_unit(actor=world.editor, unit=world.unit)
    undelete_unit(actor=world.editor, unit=world.unit, slug="web-old")
    assert get_unit(actor=world.viewer, space=world.space, slug="web-old").head.text == MANIFEST


def test_a_deleted_space_hides_its_units_and_comes_back_with_the_same_ones(world):
    delete_unit(actor=world.editor, unit=make_unit(world.editor, world.space, "gone"))
    delete_space(actor=world.admin, space=world.space)
    assert slugs(world) == []
    assert list(list_spaces(actor=world.admin, organization=world.org, deleted=True)) == [world.space]
    with pytest.raises(NotFound):
        make_unit(world.editor, world.space, "new")

    usurper = make_space(world.admin, world.org, "dev")
    with pytest.raises(Conflict, match="now named dev"):
        undelete_space(actor=world.admin, space=world.space)
    delete_space(actor=world.admin, space=usurper)
    undelete_space(actor=world.admin, space=world.space)
    assert slugs(world) == ["web"]
    assert get_space(actor=world.viewer, organization=world.org, slug="dev").unit_count == 1
