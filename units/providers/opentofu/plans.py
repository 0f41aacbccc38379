"""The engine's plan as steps."""

from collections.abc import Iterator, Sequence

from functions.paths import format_path
from functions.values import Place, Value, leaves
from units.providers.errors import MASK
from units.providers.opentofu.states import naming
from units.providers.opentofu.values import SensitiveValue, Unknown, differences, read
from units.providers.opentofu.workspace import Workspace
from units.providers.records import Action, Json, Plan, PropertyChange, Step

ACTIONS: dict[str, Action] = {"create": "Create", "update": "Update", "delete": "Delete", "replace": "Replace"}


def sides(workspace: Workspace, item: Json) -> tuple[Value, Value]:
    change, shape = item["change"], workspace.schemas.shape(item["mode"], item["type"])
    before = read(change.get("before"), shape, change.get("before_sensitive"))
    after = read(change.get("after"), shape, change.get("after_sensitive"), change.get("after_unknown"))
    workspace.masker.learn([before, after])
    return before, after


def property_change(workspace: Workspace, place: Place, before: Value, after: Value) -> PropertyChange:
    change: PropertyChange = {"Path": format_path(place)}
    secret = isinstance(before, SensitiveValue) or isinstance(after, SensitiveValue)
    if before is not None:
        change["Before"] = MASK if secret else workspace.masker.value(before)
    if isinstance(after, Unknown):
        change["KnownAfterApply"] = True
    elif after is not None:
        change["After"] = MASK if secret else workspace.masker.value(after)
    if any(isinstance(leaf, SensitiveValue) for _, leaf in leaves([before, after])):
        change["Sensitive"] = True
    return change


def action_of(item: Json) -> Action | None:
    actions = item["change"]["actions"]
    return "Replace" if len(actions) > 1 and "create" in actions else ACTIONS.get(actions[0])


def plan_of(workspace: Workspace, document: Json, warnings: Sequence[str]) -> Plan:
    # All are read before any is shown, so that a copy of a later resource's secret is masked too.
    changes = [(item, *sides(workspace, item)) for item in document.get("resource_changes", ())]
    steps: list[Step] = []
    for item, before, after in changes:
        if action := action_of(item):
            label, kind, name = naming(item)
            properties = [] if action == "Delete" else list(_properties(workspace, item, before, after))
            steps.append(
                {
                    "Resource": label,
                    "ResourceType": kind,
                    "ResourceName": name,
                    "Action": action,
                    "Properties": properties,
                }
            )
    notes = [*warnings, *_notes(workspace, document)]
    return {"Steps": steps, "Failures": [], "Warnings": [workspace.masker.text(note) for note in notes]}


def _properties(workspace: Workspace, item: Json, before: Value, after: Value) -> Iterator[PropertyChange]:
    shape = workspace.schemas.shape(item["mode"], item["type"])
    for place, old, new in differences(before, after):
        change = property_change(workspace, place, old, new)
        for path in item["change"].get("replace_paths", ()):
            if all(ours == theirs for ours, theirs in zip(place, path, strict=False)):
                change["ForcesReplacement"] = True
        if shape.child(place[0]).secret:
            change["Sensitive"] = True
        yield change


def _notes(workspace: Workspace, document: Json) -> Iterator[str]:
    """What the apply does, or has noticed, that is not a step."""
    for item in document.get("resource_changes", ()):
        if "forget" in item["change"]["actions"]:
            yield f"{item['address']} will no longer be managed, and is not deleted."
        if "importing" in item["change"]:
            yield f"{item['address']} will be imported."
        if "previous_address" in item:
            yield f"{item['previous_address']} will be known as {item['address']}."
    for item in document.get("resource_drift", ()):
        before, after = sides(workspace, item)
        if after is None:
            yield f"{item['address']} is gone from the target."
        elif names := sorted({str(place[0]) for place, _, _ in differences(before, after)}):
            yield f"{item['address']} has changed on the target: {', '.join(names)}."
