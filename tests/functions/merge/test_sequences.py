"""In lists without keys and in texts, each side's edit arrives, or the local one stays with a conflict."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from functions.merge.conflicts import is_moot, take_upstream
from tests.functions.merge.test_three_way import merged

BASE = [f"b{number}" for number in range(6)]
EDITS = st.lists(st.tuples(st.sampled_from(["add", "drop", "change", "move"]), st.integers(0, 9), st.integers(0, 9)))
FORMS = {
    "items": (lambda items: {"hosts": items}, lambda data: data["hosts"]),
    "flags": (lambda items: {"args": [f"--{i}" for i in items]}, lambda data: [i[2:] for i in data["args"]]),
    "maps": (lambda items: {"l": [{"v": i} for i in items]}, lambda data: [i["v"] for i in data["l"]]),
    "lines": (lambda items: {"text": "\n".join(items) + "\n"}, lambda data: data["text"].split()),
}


def edited(edits, mark):
    items = [*BASE]
    for number, (kind, at, to) in enumerate(edits[:3]):
        gone = None if kind == "add" else items.pop(at % len(items))
        if kind != "drop":
            items.insert(*((to, gone) if kind == "move" else (at % (len(items) + 1), f"{mark}{number}")))
    return items


@settings(max_examples=400)
@given(st.sampled_from([*FORMS]), EDITS, EDITS)
def test_no_item_is_lost_doubled_or_brought_back(form, their_edits, our_edits):
    write, read = FORMS[form]
    theirs, ours = edited(their_edits, "t"), edited(our_edits, "o")
    result = merged(*(json.dumps(write(items)) for items in (BASE, theirs, ours)), toolchain="AppConfig/JSON")
    settled = result.config
    for conflict in result.conflicts:
        assert not is_moot(settled, conflict)
        settled = take_upstream(settled, conflict)
    for config, winner in ((result.config, ours), (settled, theirs)):
        items = read(config.resources[0].data)
        assert len(items) == len(set(items))
        assert set(winner) - set(BASE) <= set(items)
        assert (set(BASE) - set(winner)).isdisjoint(items)
        assert set(theirs) & set(ours) <= set(items)
