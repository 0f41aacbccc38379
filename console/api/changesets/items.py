"""A change set's items, their groups and conflicts, and what a reviewer has seen of them."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import AnyJson, Boolean, Integer, RawText, Shape, Text, TextMap
from console.api.core.paging import PageQuery, page, whole_list
from console.api.core.problems import Problem
from console.common.scope import CHANGE_SET
from functions.text.diff import unified_diff
from units import models
from units.changesets.queries.looks import since_last_look, viewed_by
from units.changesets.queries.sets import (
    get_item,
    list_groups,
    list_items,
    merged_numbers,
    shown_conflicts,
    visible_spaces,
)
from units.changesets.queries.standing import Base, bases_of
from units.changesets.services.edits import Edit, edit_item, remove_item, settle_item
from units.changesets.services.looks import mark_viewed, record_look
from units.lineage.services.conflicts import Choice
from units.models.sql import AmongIds

NEW = "Only for a new unit."


class ItemFields(Shape):
    Space = Text(source="space", required=False)
    Unit = Text(source="slug", required=False)
    Action = serializers.ChoiceField(
        models.ItemAction.values,
        source="action",
        required=False,
        help_text="Default: Update, or Create for a new unit.",
    )
    Data = RawText(source="text", required=False, help_text="The whole text. None for a Delete.")
    BaseRevisionNum = Integer(source="base_number", required=False, help_text="Default: the head.")
    Description = Text(source="description", required=False, help_text="For its revision. Default: the title.")
    ToolchainType = Text(source="toolchain", required=False, help_text=NEW)
    DisplayName = Text(source="display_name", required=False, help_text=NEW)
    Labels = TextMap(source="labels", required=False, help_text=NEW)
    Annotations = TextMap(source="annotations", required=False, help_text=NEW)
    Target = Text(source="target", required=False, help_text=f"{NEW} Default: the space's. Empty for none.")


class NamedItem(ItemFields):
    Space = Text(source="space")
    Unit = Text(source="slug")


class ItemChanges(ItemFields):
    Digest = Text(source="seen", required=False, help_text="The item's as you saw it, or empty. 409 if it has another.")


class Item(Shape):
    Space = Text(source="space.slug")
    Unit = Text(source="slug")
    Action = serializers.ChoiceField(models.ItemAction.values, source="action")
    Data = RawText(source="text", help_text="As the merge would write it, after the triggers.")
    BaseRevisionNum = Integer(source="base_number", help_text="0 for a new unit.")
    HeadRevisionNum = Integer(source="unit.head_number", allow_null=True)
    RevisionNum = Integer(source="shown.RevisionNum", allow_null=True, help_text="The head that the merge left.")
    ToolchainType = Text(source="toolchain")
    DisplayName = Text(source="record.display_name")
    Labels = TextMap(source="record.labels")
    Annotations = TextMap(source="record.annotations")
    AnnotationChanges = AnyJson(
        source="annotation_changes", help_text="Those that it sets, such as a moved file's path: by name, From and To."
    )
    Target = Text(source="target.slug", allow_null=True)
    Author = Text(source="author.username")
    Description = Text(source="description")
    Digest = Text(source="digest")
    Diff = RawText(source="shown.Diff", help_text="From `DiffFromRevisionNum`.")
    DiffFromRevisionNum = Integer(
        source="shown.From", help_text="The base, or in a space that requires approvals the last approved before it."
    )
    UnapprovedDiff = RawText(
        source="shown.Unapproved", help_text="What the base holds that nobody approved, where approvals are required."
    )
    Group = Text(source="group", help_text="The same for units that get the same change; empty if unchanged.")
    Summary = Text(source="summary")
    Conflicts = serializers.ListField(
        source="shown.Conflicts", child=AnyJson(), help_text="`Local` is the item's side."
    )
    Passed = Boolean(source="passed", allow_null=True, help_text="Whether it passed its triggers; null if none ran.")
    TriggerResults = serializers.ListField(source="trigger_results", child=AnyJson(), help_text="On the final text.")
    Viewed = Boolean(source="shown.Viewed", help_text="By you, as it is now.")


class ItemsQuery(PageQuery):
    group = Text(required=False, help_text="Only the items of this group of identical changes.")


class ItemGroup(Shape):
    Group = Text(source="group")
    Summary = Text(source="words")
    Units = Integer(source="units")
    FailedValidations = Integer(source="failed")


class ItemSettlement(Shape):
    Choice = serializers.ChoiceField(Choice.values, source="choice", help_text="`Local` keeps the item's side.")
    Conflicts = serializers.ListField(
        source="conflict_ids", child=Text(), required=False, help_text="IDs. Default: all."
    )


class ViewedMarks(Shape):
    Digests = serializers.ListField(source="digests", child=Text(), help_text="Of the items.")
    Viewed = Boolean(source="viewed", required=False, help_text="False takes the marks away.")


class NewLook(Shape):
    Digest = Text(source="digest", max_length=64, help_text="Of the change set as you saw it.")


class ItemChange(Shape):
    Space = Text()
    Unit = Text()
    Change = serializers.ChoiceField(["Added", "Changed", "Removed"])
    Diff = RawText(help_text="From the item's text as it was then.")


def _diff(item: models.Item, old: str, new: str) -> str:
    return unified_diff(old, new, old_name=f"a/{item.full_name}", new_name=f"b/{item.full_name}")


def _diffs(item: models.Item, base: Base) -> dict[str, Any]:
    reviewed = (item.space.required_approvals or base.ruled) and item.action != models.ItemAction.DELETE
    if not reviewed or base.approved_number == item.base_number:
        return {"Diff": item.diff, "From": item.base_number, "Unapproved": ""}
    unapproved = _diff(item, base.approved_text, base.text)
    if not base.approved_number or item.action == models.ItemAction.CREATE:
        return {"Diff": item.diff, "From": item.base_number, "Unapproved": unapproved}
    return {"Diff": _diff(item, base.approved_text, item.text), "From": base.approved_number, "Unapproved": unapproved}


class _Items(Scoped):
    @cached_property
    def item(self) -> models.Item:
        """An item outlasts its space's deletion, and can then still be read and removed."""
        spaces = visible_spaces(actor=self.actor, change_set=self.change_set)
        space = next((each for each in spaces if each.slug == self.kwargs["space"]), None) or self.space
        return get_item(actor=self.actor, change_set=self.change_set, space=space, slug=self.kwargs["unit"])

    def prepare(self, items: Sequence[models.Item]) -> None:
        bases, conflicts = bases_of(items), shown_conflicts(actor=self.actor, items=items)
        rows = self.change_set.items.filter(AmongIds("unit_key", bases))
        viewed = set(rows.filter(viewed_by(self.actor)).values_list("unit_key", flat=True))
        written = merged_numbers(self.change_set, AmongIds("unit_key", bases))
        for item in items:
            key = item.unit_key
            own = {"Conflicts": conflicts[key], "Viewed": key in viewed, "RevisionNum": written.get(key)}
            vars(item)["shown"] = _diffs(item, bases[key]) | own

    def reply(self, item: models.Item) -> Response:
        self.prepare([item])
        return Response(Item(item).data)


class Items(_Items):
    @operation("listChangeSetItems", query=ItemsQuery, reply=page_of(Item))
    def get(self, request: Request) -> Response:
        """By space and unit."""
        items = list_items(actor=self.actor, change_set=self.change_set)
        if "group" in self.query:
            items = items.filter(group=self.query["group"])
        return page(request, self.query, items, Item, "space__slug", "slug", "unit_key", prepare=self.prepare)


class OneItem(_Items):
    @operation("getChangeSetItem", reply=Item)
    def get(self, request: Request) -> Response:
        return self.reply(self.item)

    @operation("putChangeSetItem", body=ItemChanges, reply=Item)
    def put(self, request: Request) -> Response:
        """Add or replace the item. This settles its conflicts, and a change voids its space's approvals."""
        change_set, named = self.change_set, {"space": self.space.slug, "slug": self.kwargs["unit"]}
        for (name, value), field in zip(named.items(), ("Space", "Unit"), strict=True):
            if self.body.pop(name, value) != value:
                raise Problem.at(field, f"{field} differs from the one in the address.")
        seen = self.body.pop("seen", None)
        edit = Edit(space=self.space, slug=self.kwargs["unit"], **self.body)
        return self.reply(edit_item(actor=self.actor, change_set=change_set, edit=edit, seen=seen))

    @operation("removeChangeSetItem", status=204)
    def delete(self, request: Request) -> Response:
        remove_item(actor=self.actor, change_set=self.change_set, item=self.item)
        return Response(status=204)


class Settle(_Items):
    @operation("settleChangeSetItem", body=ItemSettlement, reply=Item)
    def post(self, request: Request) -> Response:
        """Take a side. `Upstream` is the one that the item lacks: the head's, upstream's or the reverted value."""
        return self.reply(settle_item(actor=self.actor, change_set=self.change_set, item=self.item, **self.body))


class Groups(Scoped):
    @operation("listChangeSetGroups", query=PageQuery, reply=page_of(ItemGroup))
    def get(self, request: Request) -> Response:
        """Identical changes, the most common first."""
        groups = list_groups(actor=self.actor, change_set=self.change_set)
        return page(request, self.query, groups, ItemGroup, "-units", "group")


class Viewed(Scoped):
    @operation("markChangeSetItems", body=ViewedMarks, status=204)
    def post(self, request: Request) -> Response:
        """Mark items as viewed by you. A mark lapses when its item changes."""
        mark_viewed(actor=self.actor, change_set=self.change_set, **self.body)
        return Response(status=204)


class Look(Scoped):
    @operation("listChangesSinceLook", reply=page_of(ItemChange))
    def get(self, request: Request) -> Response:
        """What has changed since you last saw it otherwise: on its page, by a verdict, or by a POST here."""
        since = since_last_look(actor=self.actor, change_set=self.change_set)
        if since is None:
            return whole_list([])
        seen = dict(since.seen.values_list("unit_key", "text"))
        changes = []
        for item in since.changed:
            was = seen.get(item.unit_key)
            how, diff = ("Added", item.diff) if was is None else ("Changed", _diff(item, was, item.text))
            changes.append({"Space": item.space.slug, "Unit": item.slug, "Change": how, "Diff": diff})
        removed = [
            {"Space": was.space.slug, "Unit": was.slug, "Change": "Removed", "Diff": ""} for was in since.removed
        ]
        return whole_list(changes + removed)

    @operation("recordChangeSetLook", body=NewLook, status=204)
    def post(self, request: Request) -> Response:
        """Note that you have seen it."""
        record_look(actor=self.actor, change_set=self.change_set, **self.body)
        return Response(status=204)


ITEM = f"{CHANGE_SET}/items/<str:space>/<str:unit>"
urlpatterns = [
    path(f"{CHANGE_SET}/items", Items.as_view()),
    path(ITEM, OneItem.as_view()),
    path(f"{ITEM}/settle", Settle.as_view()),
    path(f"{CHANGE_SET}/groups", Groups.as_view()),
    path(f"{CHANGE_SET}/viewed", Viewed.as_view()),
    path(f"{CHANGE_SET}/look", Look.as_view()),
]
