"""The engine's plan as steps."""

from collections.abc import Iterator, Sequence

from functions.paths import format_path
from functions.values import Place, Value, leaves
from units.providers.errors import MASK
from units.providers.opentofu.basis import held_in
from units.providers.opentofu.ignored import Ignored
from units.providers.opentofu.states import identity_of, naming
from units.providers.opentofu.values import SensitiveValue, Shape, Unknown, differences, read
from units.providers.opentofu.workspace import Workspace
from units.providers.records import Action, Identity, Json, Plan, PropertyChange, Step
from units.providers.shown import digest

ACTIONS: dict[str, Action] = {"create": "Create", "update": "Update", "delete": "Delete", "replace": "Replace"}
OUTPUT = "output"
_REASONS = {
    "replace_because_tainted": "An earlier apply made it only in part.",
    "replace_because_cannot_update": "The provider cannot make this change in place.",
    "replace_by_triggers": "Something in its replace_triggered_by changes.",
    "delete_because_no_resource_config": "The text no longer has it.",
    "delete_because_no_module": "The text no longer has its module.",
    "delete_because_wrong_repetition": "Its use of count or for_each has changed.",
    "delete_because_count_index": "Its index is beyond count.",
    "delete_because_each_key": "Its key is no longer in for_each.",
    "delete_because_no_move_target": "It is moved to an address that the text does not have.",
}


def sides(workspace: Workspace, item: Json) -> tuple[Value, Value]:
    return _read_sides(workspace, item["change"], workspace.schemas.shape(item["mode"], item["type"]))


def _read_sides(workspace: Workspace, change: Json, shape: Shape) -> tuple[Value, Value]:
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


def plan_of(workspace: Workspace, document: Json, warnings: Sequence[str], *, all_outputs: bool = False) -> Plan:
    # All are read before any is shown, so that a copy of a later resource's secret is masked too.
    changes = [(item, *sides(workspace, item)) for item in document.get("resource_changes", ())]
    outputs = {
        name: _read_sides(workspace, change, Shape({})) for name, change in document.get("output_changes", {}).items()
    }
    steps: list[Step] = []
    ignored = Ignored(workspace)
    for item, before, after in changes:
        if action := action_of(item):
            properties = [] if action == "Delete" else list(_properties(workspace, item, before, after))
            steps.append(step := _step(*naming(item), action, properties))
            if reason := _REASONS.get(item.get("action_reason", "")):
                step["Reason"] = reason
            if "importing" in item["change"]:
                step["TakesOver"] = True
    # A first apply and a destroy are told by their resources, which the outputs only follow.
    if all_outputs or not steps or all(any(change[side] is not None for change in changes) for side in (1, 2)):
        steps += _output_steps(workspace, document, outputs)
    notes = [workspace.masker.text(note) for note in (*warnings, *_notes(workspace, document, ignored))]
    return {"Steps": steps, "Failures": [], "Warnings": notes, "Basis": digest(held_in(workspace, document, ignored))}


def imported(workspace: Workspace, document: Json) -> dict[str, Identity]:
    """The identities of what the text's import blocks take over, by resource."""
    return {
        naming(item)[0]: identity
        for item in document.get("resource_changes", ())
        if "importing" in item["change"]
        and (identity := identity_of(workspace, item["type"], item["change"].get("after_identity")))
    }


def _step(label: str, kind: str, name: str, action: Action, properties: list[PropertyChange]) -> Step:
    return {"Resource": label, "ResourceType": kind, "ResourceName": name, "Action": action, "Properties": properties}


def _output_steps(workspace: Workspace, document: Json, outputs: dict[str, tuple[Value, Value]]) -> Iterator[Step]:
    for name, (before, after) in outputs.items():
        if (actions := document["output_changes"][name]["actions"]) != ["no-op"]:
            # Never a Delete, which would need consent: dropping an output destroys nothing.
            action: Action = "Create" if actions == ["create"] else "Update"
            found = list(differences(before, after, ("value",))) or [(("value",), before, after)]
            yield _step(f"{OUTPUT} {name}", OUTPUT, name, action, [property_change(workspace, *each) for each in found])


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


def _notes(workspace: Workspace, document: Json, ignored: Ignored) -> Iterator[str]:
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
        elif changed := list(differences(before, ignored.reset(item, before, after))):
            names = sorted({str(place[0]) for place, _, _ in changed})
            yield f"{item['address']} has changed on the target: {', '.join(names)}."
