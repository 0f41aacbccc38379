"""Diffs as rows with marked words."""

import difflib
import random

import pytest

from console.web.core.diff_rows import compare, mark_changes, read_diff


@pytest.mark.parametrize(
    ("text", "other", "marked"),
    [
        ("image: web:1.5.0", "image: web:1.4.2", ["1.5.0"]),
        ("args: [one, keep, three]", "args: [uno, keep, tres]", ["one", "three"]),
        ("name: web", "name: web # why", []),
        ("  alpha", "  beta", []),
        ("a: " + "x " * 50_000 + "end", "a: " + "y " * 50_000 + "end", [("x " * 50_000).strip()]),
    ],
    ids=["version", "two words", "only added to", "nothing in common", "very long"],
)
def test_only_changed_words_are_marked(text, other, marked):
    parts = mark_changes(text, other)
    assert "".join(part for part, _ in parts) == text
    assert [part for part, changed in parts if changed] == marked


def test_rows_carry_the_line_numbers_of_both_texts():
    rng = random.Random(2)
    # Lines that look like a diff's own syntax must stay content.
    vocabulary = ["---", "-- a", "++ b", "@@ -1 +1 @@", "", "\\ x", "a\u2028b", *"abcdefgh"]
    for _ in range(200):
        old, new = (rng.choices(vocabulary, k=rng.randrange(30)) for _ in range(2))
        diff = read_diff("\n".join(difflib.unified_diff(old, new, "a", "b", lineterm="")))
        assert diff.added - diff.removed == len(new) - len(old)
        assert all(old[row.old - 1] == row.text for row in diff.rows if row.old)
        assert all(new[row.new - 1] == row.text for row in diff.rows if row.new)


def test_each_side_holds_its_own_lines_in_order():
    rng = random.Random(3)
    for _ in range(200):
        old, new = ("\n".join(rng.choices("abcde", k=rng.randrange(12))) + rng.choice(["", "\n"]) for _ in range(2))
        diff = compare(old, new)
        for side, other in enumerate(["added", "removed"]):
            shown = [pair[side] for pair in diff.pairs if pair[side] and pair[side].kind != "note"]
            assert shown == [row for row in diff.rows if row.kind not in (other, "note")]


def test_long_lines_fold_only_where_nothing_changed():
    words = " ".join(f"w{number}" for number in range(500))
    edited = words.replace("w100 ", "one ").replace("w400 ", "two ")
    _, _, changed, same, new = compare(f"{words}\n{words}!\n", f"{edited}\n{words}!\n{words}?\n", folded=True).rows
    assert [text for text, marked in changed.pieces if marked] == ["one", "two"]
    assert [sum(marked is None for _, marked in row.pieces) for row in (changed, same, new)] == [3, 1, 0]
