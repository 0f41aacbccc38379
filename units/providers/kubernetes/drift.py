"""Compare a live object with the text that was applied, ignoring defaults and differences in spelling."""

from functions.errors import EngineError
from functions.toolchains.kubernetes.quantity import parse_quantity
from functions.values import Place, Value, lookup

_MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets", "secrets"), "name"),
    "webhooks": "name",
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "hostAliases": "ip",
    "ownerReferences": "uid",
}
_QUANTITIES = {"requests", "limits", "hard", "capacity", "overhead", "max", "min", "default", "defaultRequest"}
_WHOLE_MAPS = {"nodeSelector", "selector", "matchLabels"}  # a key added to one changes its meaning
_TEXT_MAPS = {"data", "stringData", "binaryData", "labels", "annotations", *_WHOLE_MAPS}


def seen(wanted: Value, live: Value, place: Place = ()) -> Value:
    """The parts of `live` that `wanted` sets, spelled as in `wanted` wherever the two mean the same."""
    if isinstance(wanted, dict) and isinstance(live, dict | None):
        return _seen_map(wanted, live or {}, place)
    if isinstance(wanted, list) and isinstance(live, list):
        if place == ("metadata", "finalizers"):
            return [item for item in wanted if item in live]
        if all(_key(item, place) for item in wanted) and (wanted or place[-1] in _MERGE_KEYS):
            return [seen(item, found, place) for item in wanted if (found := _partner(item, live, place))]
        return [seen(wanted[i], item, place) if i < len(wanted) else item for i, item in enumerate(live)]
    return wanted if wanted is None or wanted == live or _same_amount(wanted, live, place) else live


def less_dropped(live: Value, olds: Value, news: Value, place: Place = ()) -> Value:
    """`live` without what `olds` has and `news` lacks."""
    if isinstance(live, dict) and isinstance(olds, dict) and isinstance(news, dict | None):
        kept = {key: less_dropped(v, olds.get(key), lookup(news, (key,)), (*place, key)) for key, v in live.items()}
        dropped = olds.keys() - (news or {}).keys()
        return {key: v for key, v in kept.items() if key not in dropped or (isinstance(v, dict) and v)}
    if isinstance(live, list) and isinstance(olds, list) and isinstance(news, list):
        trios = ((item, _partner(item, olds, place), _partner(item, news, place)) for item in live)
        return [less_dropped(item, old, new, place) for item, old, new in trios if new or not old]
    return live


def _seen_map(wanted: Value, live: Value, place: Place) -> Value:
    holder, result = place[-1] if place else "", {}
    for key, value in wanted.items():
        if live.get(key) is not None:
            result[key] = seen(value, live[key], (*place, key))
        elif not value and not (value == "" and holder in _TEXT_MAPS):
            result[key] = value  # the server leaves out false, 0 and what is empty
        elif isinstance(value, dict) and (inner := _seen_map(value, {}, (*place, key))):
            result[key] = inner
    return {**live, **result} if holder in _WHOLE_MAPS and wanted else result


def _key(item: Value, place: Place) -> Value:
    """What tells an item from the others, in the lists that several managers can share."""
    if not isinstance(item, dict):
        return None
    if place[-1] == "ports":
        number = item.get("port" if place == ("spec", "ports") else "containerPort")
        return number and (number, item.get("protocol") or "TCP")
    return item.get(_MERGE_KEYS.get(str(place[-1])))


def _partner(item: Value, others: list[Value], place: Place) -> Value:
    key = _key(item, place)
    return next((other for other in others if key and _key(other, place) == key), None)


def _same_amount(wanted: Value, live: Value, place: Place) -> bool:
    if place[-1] not in ("sizeLimit", "divisor", "averageValue") and not _QUANTITIES.intersection(place[-2:-1]):
        return False
    try:
        return parse_quantity(str(wanted)) == parse_quantity(str(live))
    except (EngineError, ValueError):
        return False
