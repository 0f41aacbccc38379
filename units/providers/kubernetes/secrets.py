"""Where a Secret keeps its values, and their two spellings."""

import base64
from collections.abc import Iterator

from functions.values import Fault, Place, Value, leaves, lookup
from units.providers.kubernetes.cleaning import LAST_APPLIED, without_keys

_SECTIONS = ("data", "stringData")


def is_secret(body: Value) -> bool:
    return bool(lookup(body, ("kind",)) == "Secret" and lookup(body, ("apiVersion",)) == "v1")


def secret_places(body: Value) -> list[Place]:
    if not is_secret(body):
        return []
    places: list[Place] = []
    for name in _SECTIONS:
        if isinstance(body.get(name), dict):
            places += [(name, key) for key in body[name]]
        elif body.get(name) is not None:
            places.append((name,))
    # Several tools keep a copy of the whole object in an annotation.
    for place, text in leaves(lookup(body, ("metadata", "annotations")), ("metadata", "annotations")):
        if place[-1] == LAST_APPLIED or any(f'"{name}"' in str(text) for name in _SECTIONS):
            places.append(place)
    return places


def secret_texts(body: Value) -> list[str]:
    texts = [str(text) for place in secret_places(body) for _, text in leaves(lookup(body, place))]
    encoded = (text for _, text in leaves(body.get("data")) if isinstance(text, str)) if texts else ()
    return [*texts, *filter(None, map(decoded, encoded))]


def faults(body: Value) -> Iterator[Fault]:
    """Faults in a Secret's values. They are checked here because the server's error would quote the value."""
    for name in _SECTIONS if is_secret(body) else ():
        section = body.get(name) or {}
        if not isinstance(section, dict):
            yield (name,), "must be a map"
            continue
        for key, value in section.items():
            if not isinstance(value, str):
                yield (name, key), "must be a string; put it in quotes"
            elif name == "data" and decoded(value) is None:
                yield (name, key), "must be base64; plain text goes under stringData"


def as_stored(body: Value) -> Value:
    """With stringData folded into data. The server would never remove a key that came as stringData."""
    if not (is_secret(body) and body.get("stringData")):
        return body
    encoded = {key: base64.b64encode(text.encode()).decode() for key, text in body["stringData"].items()}
    return {**without_keys(body, {"stringData"}), "data": {**(body.get("data") or {}), **encoded}}


def as_spelled(live: Value, wanted: Value) -> Value:
    """A live Secret with its keys in the sections where the text has them."""
    if not (is_secret(wanted) and wanted.get("stringData")):
        return live
    data = live.get("data", {})
    plain = {key: decoded(data[key]) for key in wanted["stringData"] if key in data}
    overridden = {key: text for key, text in (wanted.get("data") or {}).items() if key in plain}
    return {**live, "data": {**data, **overridden}, "stringData": plain}


def decoded(text: str) -> str | None:
    try:
        return base64.b64decode(text.replace("\n", "").replace("\r", ""), validate=True).decode(errors="replace")
    except ValueError:
        return None
