"""The three-way merge of one resource's data. It builds a new value, and edits nothing."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Final
from zlib import crc32

from functions.formats.lines.ini import DIRECTIVE
from functions.merge import clashes, elements, strings
from functions.merge.clashes import Clash, only
from functions.merge.elements import KeyedRows, Row
from functions.merge.sequences import Side, Style, merge_sequences
from functions.mutations.keyed import ABSENT, counterparts, joined, list_key
from functions.mutations.likeness import names
from functions.paths import format_key
from functions.toolchains.kubernetes.choices import Choice, choices
from functions.values import Place, Value, as_text, canonical, same

_INDIVISIBLE: Final = object()
_BAGS = ("labels", "annotations")  # their keys are unrelated, so removing the map only removes each of them
_ARGUMENTS = ("args", "command", "extraArgs", "arguments", "entrypoint", "cmd")
_REFERENCE = ("tag", "digest", "sha", "sha256")  # a chart's image: a digest beside a tag overrules it
_REPETITION = Choice(("count", "for_each"))


@dataclass(frozen=True, slots=True)
class ValueVersions:
    """One value in the three versions; any may be ABSENT."""

    path: str
    base: Value
    theirs: Value
    ours: Value
    their_place: Place = ()
    our_place: Place = ()

    @property
    def name(self) -> str:
        """The value's own key, or that of its list."""
        return next((key for key in reversed(self.our_place) if isinstance(key, str)), "")

    def child(self, segment: str, base: Value, their_key: Value, our_key: Value) -> "ValueVersions":
        theirs = ABSENT if their_key is None else self.theirs[their_key]
        ours = ABSENT if our_key is None else self.ours[our_key]
        places = (*self.their_place, their_key), (*self.our_place, our_key)
        return ValueVersions(joined(self.path, segment), base, theirs, ours, *places)


@dataclass(frozen=True)
class Setting:
    """What a merge knows about the resource, besides its data."""

    kind: str = ""
    blocks: bool = False  # the lists may be HCL's nested blocks
    reverting: bool = False
    pins: frozenset[str] = frozenset()  # the paths of local overrides that happen to equal the base
    # Places that links wrote. Where a link wrote only part of a string, a function puts that part into another.
    managed: Mapping[Place, Callable[[Value], Value] | None] = field(default_factory=dict)
    blocked: Collection[str] = ()  # paths at which upstream's change would collide with another resource
    unwritable: Collection[Place] = ()  # where no edit can be made, so that a change is held back


class TreeMerge:
    """Upstream's changes at the `held` paths are left out.

    Upstream's value settles the clashes at the `won` paths, or with `theirs_win` all of them.
    """

    def __init__(
        self, setting: Setting, held: Collection[str] = (), *, won: Collection[str] = (), theirs_win: bool = False
    ) -> None:
        self.setting, self.held, self.won, self.theirs_win = setting, held, won, theirs_win
        self.known_pins, self.pins = set(setting.pins), set(setting.pins)
        self.both_added = self.nested = False
        self.clashes: list[Clash] = []
        self.changes: list[str] = []  # the paths at which upstream's change was taken
        # By id, for writing the result. Each entry holds its value, so that the id is not used again.
        self.built: dict[int, tuple[Value, list[int | None]]] = {}  # for a list, each element's local position
        self.taken: dict[int, tuple[Value, Place]] = {}  # upstream's maps, with their places

    def merge(self, versions: ValueVersions) -> Value:
        if same(versions.base, versions.theirs):
            return versions.ours
        if versions.our_place in self.setting.managed:
            if not (localized := self.setting.managed[versions.our_place]):
                return versions.ours
            versions = replace(versions, base=localized(versions.base), theirs=localized(versions.theirs))
            if same(versions.base, versions.theirs):
                return versions.ours
        self.both_added |= versions.base is ABSENT and versions.ours is not ABSENT
        if versions.our_place in self.setting.unwritable and not same(versions.theirs, versions.ours):
            return self._clash(clashes.BOTH_CHANGED, versions)
        merged = self._descend(versions)
        return self._whole(versions) if merged is _INDIVISIBLE else merged

    def is_unedited(self, base: Value, ours: Value, place: Place = ()) -> bool:
        """Whether the local value differs from the base only in what links wrote."""
        if not self.setting.managed or base is ABSENT or ours is ABSENT:
            return same(base, ours)
        managed = self.setting.managed
        return all(
            change.new_place is not None
            and (at := (*place, *change.new_place)) in managed
            and ((localized := managed[at]) is None or same(localized(change.old), change.new))
            for change in counterparts(base, ours)
        )

    def _holds_pin(self, path: str) -> bool:
        return any(pin == path or pin.startswith(f"{path}.") or not path for pin in self.known_pins)

    def _whole(self, versions: ValueVersions) -> Value:
        theirs, ours = versions.theirs, versions.ours
        if same(theirs, ours):
            self.pins.add(versions.path)  # upstream made the same edit; pin it so that it stays a local override
            return ours
        if not self.is_unedited(versions.base, ours, versions.our_place) or versions.path in self.setting.blocked:
            deleted = ours is ABSENT and versions.base is not ABSENT
            reason = clashes.DELETED_LOCALLY if deleted else clashes.BOTH_CHANGED
            return self._clash(clashes.DELETED_UPSTREAM if theirs is ABSENT else reason, versions)
        if self._holds_pin(versions.path):
            return self._clash(clashes.OVERRIDDEN, versions)
        return self._take(versions, theirs)

    def _take(self, versions: ValueVersions, value: Value) -> Value:
        if versions.path in self.held or same(value, versions.ours):
            return versions.ours
        self.changes.append(versions.path)
        if value is versions.theirs and isinstance(value, dict):
            self.taken[id(value)] = value, versions.their_place
        return value

    def _clash(self, reason: str, versions: ValueVersions) -> Value:
        self.pins.discard(versions.path)  # from now on it differs from the base, which protects it
        self.clashes.append(Clash(reason, versions.path, versions.base, versions.theirs, versions.ours))
        return versions.theirs if self._wins(versions) else versions.ours

    def _wins(self, versions: ValueVersions) -> bool:
        return self.theirs_win or versions.path in self.won

    def _descend(self, versions: ValueVersions) -> Value:
        ours, name = versions.ours, versions.name
        if all(isinstance(value, str) for value in (versions.base, versions.theirs, ours)):
            return self._string(versions)
        kind = dict if isinstance(ours, dict) else list
        base: Value = kind() if versions.base is ABSENT or versions.base is None else versions.base
        if not (isinstance(ours, kind) and isinstance(base, kind)):
            return _INDIVISIBLE
        if isinstance(versions.theirs, kind):
            inner = replace(versions, base=base)
            return self._map(inner) if kind is dict else self._list(inner, is_new=base is not versions.base)
        # Treat upstream's null as an empty collection, so that removing its last item does not clash with a local edit
        # to another item. So too a removed collection whose items stand alone, and all that a reverted run created.
        is_field = not versions.our_place or isinstance(versions.our_place[-1], str)
        is_keyed = isinstance(base, list) and isinstance(ours, list) and list_key(name, base, ours)
        loose = self.setting.reverting or name in _BAGS or is_keyed
        emptied = versions.theirs is None or (versions.theirs is ABSENT and is_field and loose)
        if not emptied or self.is_unedited(base, ours, versions.our_place):
            return _INDIVISIBLE
        inner = replace(versions, base=base, theirs=kind())
        merged = self._map(inner) if kind is dict else self._list(inner, is_new=False)
        return merged or self._take(versions, versions.theirs)

    def _map(self, versions: ValueVersions) -> Value:
        base, theirs, ours = versions.base, versions.theirs, versions.ours
        merged, settled = dict(ours), set[str]()
        for fields in self._contested(versions):
            sides = [only(fields, side) for side in (base, theirs, ours)]
            self.clashes.append(Clash(clashes.BOTH_CHANGED, versions.path, sides[0], sides[1], sides[2], fields=fields))
            settled.update(fields)
        for key in theirs | base | ours:
            keys = key if key in theirs else None, key if key in ours else None
            child = versions.child(format_key(key), base.get(key, ABSENT), *keys)
            winner = child.theirs if self._wins(versions) else child.ours
            merged[key] = winner if key in settled else self.merge(child)
            if merged[key] is ABSENT:
                del merged[key]
        if merged.keys() == ours.keys() and all(merged[key] is ours[key] for key in ours):
            return ours
        self.built[id(merged)] = merged, []
        return merged

    def _contested(self, versions: ValueVersions) -> Iterator[tuple[str, ...]]:
        """Groups of fields that are one value, which the two sides changed in different ways."""
        sides = _, theirs, ours = versions.base, versions.theirs, versions.ours
        found = [_REPETITION] if self.setting.blocks and not versions.path else choices(versions.name, *sides)
        groups = [choice.fields for choice in found if choice.made(theirs) != choice.made(ours)]
        if "repository" in ours and any(ours.get(key) != theirs.get(key) for key in _REFERENCE[1:]):
            groups.append(_REFERENCE)
        if any(DIRECTIVE.match(key) and key not in theirs and key not in ours for key in versions.base):
            # A directive is all key, so to replace one is to remove a key and add another.
            directives = filter(DIRECTIVE.match, versions.base | theirs | ours)
            groups.append(tuple(key for key in directives if not all(key in side for side in sides)))
        for fields in groups:
            was, wanted, present = (only(fields, side) for side in sides)
            pinned = any(self._holds_pin(joined(versions.path, key)) for key in fields)
            edited = pinned or not self.is_unedited(was, present, versions.our_place)
            if edited and not same(was, wanted) and not same(wanted, present):
                self.pins.difference_update(joined(versions.path, key) for key in fields)
                yield fields

    def _list(self, versions: ValueVersions, *, is_new: bool) -> Value:
        sides = versions.base, versions.theirs, versions.ours
        if keyed := elements.keyed_rows(versions.name, *sides):
            return self._keyed_list(versions, keyed)
        lone_blocks = self.setting.blocks and all(len(side) == 1 and isinstance(side[0], dict) for side in sides)
        if lone_blocks and len({names(side[0]).get("confighub.block_name") for side in sides}) == 1:
            return self._listed(versions, [(self._element(versions, "0", Row(0, 0, 0)), 0)])
        # Two lists of plain values with no common origin are two choices, not two sets of additions.
        unrelated = is_new and not all(isinstance(item, dict) for item in (*versions.theirs, *versions.ours))
        if unrelated or not self._is_divisible(versions):
            return self._whole(replace(versions, base=ABSENT) if is_new else versions)
        return self._in_parts(versions, TreeMerge._keyless_list)

    def _is_divisible(self, versions: ValueVersions) -> bool:
        """A value that is pinned as a whole stays one value, and one without local edits need not be divided."""
        edited = not same(versions.base, versions.ours) or self._holds_pin(versions.path)
        return edited and versions.path not in self.known_pins and versions.path not in self.setting.blocked

    def _element(self, versions: ValueVersions, segment: str, row: Row) -> Value:
        base = ABSENT if row.base is None else versions.base[row.base]
        child = versions.child(segment, base, row.theirs, row.ours)
        guarded = elements.is_grant(versions.name, self.setting.kind, child.ours)
        if guarded and not same(base, child.theirs) and not self.is_unedited(base, child.ours, child.our_place):
            self.both_added |= base is ABSENT
            return self._whole(child)
        return self.merge(child)

    def _listed(self, versions: ValueVersions, items: list[tuple[Value, int | None]]) -> Value:
        """The list of these elements, each given with its position in the local list."""
        merged, origins = [item for item, _ in items], [origin for _, origin in items]
        if origins == [*range(len(versions.ours))] and all(a is b for a, b in zip(merged, versions.ours, strict=True)):
            return versions.ours
        self.built[id(merged)] = merged, origins
        return merged

    def _keyed_list(self, versions: ValueVersions, keyed: KeyedRows) -> Value:
        rows, merged = keyed.rows, {}
        for segment, row in rows.items():
            if row.base is not None and self.known_pins:
                for other in elements.other_segments(versions.name, versions.base[row.base]):
                    self._rename_pins(joined(versions.path, other), joined(versions.path, segment))
            if (element := self._element(versions, segment, row)) is not ABSENT:
                merged[segment] = element
        in_base, in_theirs, in_ours = (_in_order(rows, side) for side in range(3))
        order = [key for key in in_ours if key in merged]
        shared = {key for key in order if None not in rows[key]}
        was, wanted, present = ([key for key in keys if key in shared] for keys in (in_base, in_theirs, in_ours))
        if was != wanted != present:
            if was != present:
                texts = [[as_text(merged[key][keyed.field]) for key in keys] for keys in (was, wanted, present)]
                self.clashes.append(
                    Clash(clashes.BOTH_REORDERED, versions.path, texts[0], texts[1], texts[2], keyed.field)
                )
            if was == present or self.theirs_win:
                following = iter(wanted)
                order = [next(following) if key in shared else key for key in order]
        order = _with_arrivals(order, in_theirs, merged)
        return self._listed(versions, [(merged[key], rows[key].ours) for key in order])

    def _rename_pins(self, old: str, new: str) -> None:
        for pins in (self.known_pins, self.pins):
            moving = {pin for pin in pins if pin == old or pin.startswith(f"{old}.")}
            pins.difference_update(moving)
            pins.update(new + pin.removeprefix(old) for pin in moving)

    def _in_parts(self, versions: ValueVersions, merge: Callable[["TreeMerge", ValueVersions], Value]) -> Value:
        """Merge a value whose parts have no lasting path. Its clashes make one conflict, which shows both outcomes."""
        if self.nested or self.theirs_win:
            return merge(self, versions)
        setting = replace(
            self.setting, pins=frozenset(filter(lambda pin: pin.startswith(versions.path), self.known_pins))
        )
        inner = TreeMerge(setting)
        inner.nested, inner.built, inner.taken = True, self.built, self.taken
        merged = merge(inner, versions)
        self.both_added |= inner.both_added
        self.pins -= setting.pins - inner.pins
        self.pins |= inner.pins
        if inner.clashes:
            other = merge(TreeMerge(setting, theirs_win=True), versions)
            reason = clashes.OVERRIDDEN if same(versions.base, versions.ours) else clashes.BOTH_CHANGED
            if self._wins(versions):
                return other
            if not same(other, merged):
                self.clashes.append(Clash(reason, versions.path, versions.base, other, merged, partial=True))
        return self._take(versions, merged)

    def _keyless_list(self, versions: ValueVersions) -> Value:
        """Maps and lists that a side kept stand in the sequence for their base position; all else for its content."""
        base, sides = versions.base, (versions.theirs, versions.ours)
        origins = elements.origins(versions.name, base, *sides)
        base_tokens = [f"\0{i}" if isinstance(item, dict | list) else _token(item) for i, item in enumerate(base)]
        tokens = [
            [base_tokens[kept[i]] if i in kept else _token(item) for i, item in enumerate(side)]
            for side, kept in zip(sides, origins, strict=True)
        ]
        edited = [
            {was for now, was in kept.items() if not same(base[was], side[now])}
            for side, kept in zip(sides, origins, strict=True)
        ]
        pinned = {i for i, item in enumerate(base) if self._is_pinned(versions, item)}
        labels = {
            token: elements.label(item)
            for its_tokens, items in zip((*tokens, base_tokens), (*sides, base), strict=True)
            for token, item in zip(its_tokens, items, strict=True)
        }
        style = Style.ARGUMENTS if versions.name in _ARGUMENTS else Style.ITEMS
        their_side, our_side = Side(tokens[0], edited[0]), Side(tokens[1], edited[1] | pinned)
        merged = merge_sequences(base_tokens, their_side, our_side, style, labels.get, theirs_win=self.theirs_win)
        in_base, in_theirs = ({token: i for i, token in enumerate(side)} for side in (base_tokens, tokens[0]))
        in_ours: dict[str, list[int]] = {}
        for index, token in reversed([*enumerate(tokens[1])]):
            in_ours.setdefault(token, []).append(index)
        items: list[tuple[Value, int | None]] = []
        for token in merged.items:
            spots = in_ours.get(token)
            row = Row(in_base.get(token), in_theirs.get(token), spots.pop() if spots else None)
            items.append((self._keyless_element(versions, row, pinned), row.ours))
        agreed = (versions.theirs[in_theirs[token]] for token in merged.agreed)
        self._note(versions, merged.clashed, agreed)
        return self._listed(versions, items)

    def _keyless_element(self, versions: ValueVersions, row: Row, pinned: set[int]) -> Value:
        if row.theirs is None:
            return versions.base[row.base] if row.ours is None else versions.ours[row.ours]
        if row.ours is None:
            child = versions.child("*", ABSENT, row.theirs, None)
            return self._take(child, child.theirs)
        if row.base is None or same(versions.base[row.base], versions.theirs[row.theirs]):
            return versions.ours[row.ours]
        child = versions.child("*", versions.base[row.base], row.theirs, row.ours)
        if same(child.theirs, child.ours):
            self._note(versions, False, [child.ours])
            return child.ours
        if row.base in pinned:
            return self._clash(clashes.OVERRIDDEN, child)
        return self._element(versions, "*", row)

    def _string(self, versions: ValueVersions) -> Value:
        sides = versions.base, versions.theirs, versions.ours
        if not self._is_divisible(versions):
            return _INDIVISIBLE
        if strings.has_lines(*sides):
            return self._in_parts(versions, TreeMerge._text)
        if strings.image_parts(versions.path, *sides):
            return self._in_parts(versions, TreeMerge._image)
        return _INDIVISIBLE

    def _text(self, versions: ValueVersions) -> Value:
        sides = versions.base, versions.theirs, versions.ours
        text, merged = strings.merge_text(
            *sides, lambda line: self._is_pinned(versions, line), theirs_win=self.theirs_win
        )
        self._note(versions, merged.clashed, filter(str.strip, merged.agreed))
        return text

    def _image(self, versions: ValueVersions) -> Value:
        base, theirs, ours = strings.image_parts(versions.path, versions.base, versions.theirs, versions.ours)
        return "".join(self._map(replace(versions, base=base, theirs=theirs, ours=ours)).values())

    def _is_pinned(self, versions: ValueVersions, part: Value) -> bool:
        return bool(self.known_pins) and _content_pin(versions.path, part) in self.known_pins

    def _note(self, versions: ValueVersions, clashed: bool, agreed: Iterable[Value]) -> None:
        """Record the outcome of merging a sequence: its clash, and pins for what both sides wrote."""
        self.pins.update(_content_pin(versions.path, part) for part in agreed)
        if clashed:
            self.clashes.append(
                Clash(clashes.BOTH_CHANGED, versions.path, versions.base, versions.theirs, versions.ours)
            )


def _token(item: Value) -> str:
    return item if isinstance(item, str) and not item.startswith("\0") else f"\0={canonical(item)}"


def _content_pin(path: str, part: Value) -> str:
    """A line or a keyless item has no path of its own, so its pin names its content."""
    return joined(path, f"={crc32(canonical(part).encode(errors='replace')):08x}")


def _in_order(rows: dict[str, Row], side: int) -> list[str]:
    return sorted((key for key, row in rows.items() if row[side] is not None), key=lambda key: rows[key][side] or 0)


def _with_arrivals(order: list[str], theirs: list[str], arriving: Collection[str]) -> list[str]:
    """Put each arriving key right after the one that upstream has before it."""
    present = set(order)
    after: dict[str | None, list[str]] = {}
    previous = None
    for key in theirs:
        if key in present:
            previous = key
        elif key in arriving:
            after.setdefault(previous, []).append(key)
    return [*after.get(None, ()), *(key for kept in order for key in (kept, *after.get(kept, ())))]
