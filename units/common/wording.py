"""Lists in messages: closed gates, or the first few of many and how many more there are."""

from collections.abc import Mapping, Sequence

MOST_NAMED = 5


def some_names(names: Sequence[str]) -> str:
    rest = len(names) - MOST_NAMED
    return ", ".join(names[:MOST_NAMED]) + (f" and {rest:,} more" if rest > 0 else "")


def some_lines(reasons: Sequence[str]) -> str:
    """A line for each, since a function's or a reviewer's words need not end like a sentence."""
    rest = len(reasons) - MOST_NAMED
    return "\n".join([*reasons[:MOST_NAMED], *([f"And {rest:,} more."] if rest > 0 else [])])


def gates_in_words(gates: Mapping[str, str], separator: str = " ") -> str:
    return separator.join(f"{name}: {reason}" for name, reason in gates.items())
