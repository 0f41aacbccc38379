"""Strings that hold more than one value: texts of several lines, and images."""

import re
from collections.abc import Callable

from functions.merge.sequences import MergedSequence, Side, Style, merge_sequences
from functions.text.lines import bare_lines, line_ending, restore_layout

_IMAGE = re.compile(
    r"(?P<repository>(?:--?[\w.-]+=)?(?:[\w.:\[\]-]+/)*(?P<name>[\w.-]+))(?P<reference>(?::[\w.-]+)?(?:@[\w+.:-]+)?)"
)
_SETTING = re.compile(r"(?:export )?([A-Za-z_][\w.-]*) *(?:=|:(?: |$))")


def has_lines(*versions: str) -> bool:
    """An HCL expression is not a text, even if it is written over several lines."""
    return any("\n" in text for text in versions) and not any(t.startswith("${") and t.endswith("}") for t in versions)


def merge_text(
    base: str, theirs: str, ours: str, is_pinned: Callable[[str], bool], *, theirs_win: bool
) -> tuple[str, MergedSequence]:
    lines = bare_lines(base)
    pinned = {index for index, line in enumerate(lines) if is_pinned(line)}
    sides = Side(bare_lines(theirs)), Side(bare_lines(ours), pinned)
    merged = merge_sequences(lines, *sides, Style.LINES, _setting, theirs_win=theirs_win)
    layout = ours if line_ending(base) == line_ending(theirs) else theirs
    return restore_layout("\n".join(merged.items), layout), merged


def _setting(line: str) -> str | None:
    return found[1] if (found := _SETTING.match(line)) else None


def image_parts(path: str, *versions: str) -> list[dict[str, str]]:
    """The repository and the reference in each version; none unless all are the same image, from wherever."""
    hint = ".".join(path.split(".")[-2:]) + (versions[0].partition("=")[0] if "=" in versions[0] else "")
    found = [*filter(None, map(_IMAGE.fullmatch, versions))] if "image" in hint.lower() else []
    if len(found) < len(versions) or len({each["name"] for each in found}) > 1:
        return []
    return [{part: each[part] for part in ("repository", "reference")} for each in found]
