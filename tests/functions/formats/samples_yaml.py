"""Random YAML texts and edits, and an independent reader."""

import copy
import json

from ruamel.yaml import YAML

from functions.values import lookup
from tests.functions.helpers import HEAD

STRINGS = [
    *("word", "two words", "on", "1e3", "0755", "", " lead", "trail ", "a: b", "a #b", "it's", 'say "hi"', "-", "- x"),
    *("a,b", "{x}", "*star", "café 🎉", "tab\there", "one\ntwo", "one\ntwo\n", "kept\n\n", " deep\nflat\n", "\\", "~"),
    *("nginx:1.2", "2024-03-01", "\x85", "---", "a\n\nb c\n  d\n", "<<", "\n"),
]


def random_value(rng, depth=2):
    kind = rng.random()
    if depth and kind < 0.2:
        return {rng.choice(["a", "b", "on", "x y", "1"]): random_value(rng, depth - 1) for _ in range(rng.randrange(3))}
    if depth and kind < 0.35:
        return [random_value(rng, depth - 1) for _ in range(rng.randrange(3))]
    return rng.choice([*STRINGS, 0, -7, 2**60, True, False, None, 1.5, 1e20])


class Writer:
    """Writes YAML in the many ways that people do."""

    def __init__(self, rng):
        self.rng, self.count = rng, 0
        self.step = rng.choice([2, 2, 3, 4])
        self.offset = rng.choice([0, self.step])
        self.plain = rng.random() < 0.3  # only what the shortcut for simple YAML takes
        self.anchors = {"map": [], "any": []}

    def name(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    def comment(self):
        return f"  # {self.name('note')}" if self.rng.random() < 0.25 else ""

    def scalar(self):
        return self.rng.choice([self.name("v"), f"'{self.name('v')}'", f'"{self.name("v")}\\t"', "12", "true", "~"])

    def flow(self, depth, column):
        if not depth or self.rng.random() < 0.5:
            return self.scalar()
        return self.flow_collection(depth, column)

    def flow_collection(self, depth, column):
        is_map = self.rng.random() < 0.5
        items = [self.flow(depth - 1, column + 2) for _ in range(self.rng.randrange(4))]
        items = [f"{self.name('k')}: {item}" for item in items] if is_map else items
        opening, closing = "{}" if is_map else "[]"
        if items and self.rng.random() < 0.4:
            margin = " " * (column + 1)
            commas = [","] * (len(items) - 1) + [self.rng.choice(["", ","])]
            lines = [f"{margin} {item}{comma}{self.comment()}\n" for item, comma in zip(items, commas, strict=True)]
            return f"{opening}\n{''.join(lines)}{margin}{closing}"
        pad = self.rng.choice(["", " "])
        return opening + pad + ", ".join(items) + pad + closing

    def after_indicator(self, depth, column, dash):
        rng, margin = self.rng, " " * (column + self.step)
        if self.plain and not (depth and rng.random() < 0.5):
            return f" {rng.choice([self.name('v'), '[a, b]', '{}', '5'])}{self.comment()}\n"
        if self.plain:
            is_map = dash or rng.random() < 0.6
            lines = self.block(depth - 1, column + (2 if dash else self.step if is_map else self.offset), is_map)
            return " " + lines.lstrip(" ") if dash else f"{self.comment()}\n{lines}"
        if self.anchors["any"] and rng.random() < 0.08:
            return f" *{rng.choice(self.anchors['any'])}{self.comment()}\n"
        anchor = self.name("a") if rng.random() < 0.08 else ""
        head, kind = f" &{anchor}" if anchor else "", rng.random()
        if depth and kind < 0.45:
            is_map = kind < 0.28
            if dash and not anchor and rng.random() < 0.8:
                return " " + self.block(depth - 1, column + 2, is_map).lstrip(" ")
            inner = column + (self.step if is_map or dash else self.offset)
            text = f"{head}{self.comment()}\n{self.block(depth - 1, inner, is_map)}"
            self.anchors["map"] += [anchor] if anchor and is_map else []
        elif kind < 0.58:
            text = f"{head} {self.flow_collection(2, column)}{self.comment()}\n"
        elif kind < 0.66:
            header = rng.choice(["|", "|-", "|+", ">", ">-"])
            text = f"{head} {header}{self.comment()}\n{margin}first line\n{margin}second line\n"
        elif kind < 0.7:
            text = f"{head} spread over\n{margin}two lines\n"
        elif kind < 0.74:
            text = f"{head}{self.comment()}\n"
        else:
            text = f"{head} {self.scalar()}{self.comment()}\n"
        self.anchors["any"] += [anchor] if anchor else []
        return text

    def block(self, depth, column, is_map):
        margin, text = " " * column, ""
        if is_map and self.anchors["map"] and self.rng.random() < 0.25:
            text = f"{margin}<<: *{self.rng.choice(self.anchors['map'])}\n"
        for index in range(self.rng.randrange(1, 4)):
            if index and self.rng.random() < 0.2:
                text += self.rng.choice(["\n", f"{margin}# {self.name('above')}\n"])
            text += margin + (f"{self.name('k')}:" if is_map else "-") + self.after_indicator(depth, column, not is_map)
        return text


def random_text(rng):
    writer = Writer(rng)
    text = f"{HEAD}spec:\n{writer.block(3, writer.step, True)}"
    if rng.random() < 0.15:
        text = text.removesuffix("\n")
    return rng.choice(["", "", "\ufeff"]) + text.replace("\n", rng.choice(["\n", "\n", "\r\n"]))


def independent(text):
    return json.loads(json.dumps(YAML(typ="safe", pure=True).load(text)))


def places(value, place):
    children = value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ())
    for key, child in children:
        yield (*place, key)
        yield from places(child, (*place, key))


def random_edit(rng, resource, model):
    """Make one edit through the engine, and the same one to the plain model."""
    place = rng.choice([*places(model["spec"], ("spec",))] or [("spec", "new")])
    parent, value, kind = lookup(model, place[:-1]), random_value(rng), rng.random()
    if kind < 0.3 and parent:
        resource.delete(place)
        del parent[place[-1]]
    elif kind < 0.55 and isinstance(parent, list):
        index = rng.randrange(len(parent) + 1)
        resource.insert((*place[:-1], index), value)
        parent.insert(index, copy.deepcopy(value))
    else:
        key = f"new{rng.randrange(9)}" if kind < 0.55 else place[-1]
        resource.set((*place[:-1], key), value)
        parent[key] = copy.deepcopy(value)
