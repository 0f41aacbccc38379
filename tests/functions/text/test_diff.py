"""Line diffs."""

import difflib
import random
import subprocess

import pytest

from functions.text.diff import line_opcodes, split_lines, unified_diff

HEADER = "--- a\n+++ b\n"
NO_NEWLINE = "\n\\ No newline at end of file\n"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("a\nb\n", "a\nc\n", "@@ -1,2 +1,2 @@\n a\n-b\n+c\n"),
        ("a\r\nb\r\n", "a\r\nc\r\n", "@@ -1,2 +1,2 @@\n a\r\n-b\r\n+c\r\n"),
        ("a\r\n", "a\n", "@@ -1 +1 @@\n-a\r\n+a\n"),
        ("a", "a\n", f"@@ -1 +1 @@\n-a{NO_NEWLINE}+a\n"),
        ("a\nz", "b\nz", f"@@ -1,2 +1,2 @@\n-a\n+b\n z{NO_NEWLINE}"),
        ("", "a\n", "@@ -0,0 +1 @@\n+a\n"),
        ("a\n", "", "@@ -1 +0,0 @@\n-a\n"),
        ("a\u2028b\x0c\n", "c\n", "@@ -1 +1 @@\n-a\u2028b\x0c\n+c\n"),
    ],
)
def test_unified_diff(old, new, expected):
    assert unified_diff(old, new) == HEADER + expected


def test_equal_texts_have_no_diff():
    assert unified_diff("a\n", "a\n") == ""


@pytest.mark.parametrize("gap", range(1, 10))
def test_hunks_are_grouped_as_difflib_groups_them(gap):
    old = [f"{n}\n" for n in range(30)]
    new = [f"new {line}" if n in (8, 8 + gap) else line for n, line in enumerate(old)]
    assert unified_diff("".join(old), "".join(new)) == "".join(difflib.unified_diff(old, new, "a", "b"))


def random_pair(rng):
    kinds = rng.choice([2, 10, 10_000])
    old = [f"{rng.randrange(kinds)}\n" for _ in range(rng.choice([0, 3, 40, 400]))]
    new = list(old)
    for _ in range(rng.choice([1, 5, 150])):
        at = rng.randint(0, len(new))
        new[at : at + rng.randrange(3)] = [f"{rng.randrange(kinds)}\r\n"] * rng.randrange(3) or old[at : at + 2]
    return "".join(old) + rng.choice(["", "end"]), "".join(new) + rng.choice(["", "end"])


def rebuilt(old, new):
    """The new lines, from the opcodes; and how many lines they call changed."""
    lines, changed, at = [], 0, (0, 0)
    for tag, i1, i2, j1, j2 in line_opcodes(old, new):
        assert (i1, j1) == at
        lines += old[i1:i2] if tag == "equal" else new[j1:j2]
        changed += 0 if tag == "equal" else i2 - i1 + j2 - j1
        at = i2, j2
    assert at == (len(old), len(new))
    return lines, changed


def test_opcodes_turn_the_old_lines_into_the_new():
    rng = random.Random(1)
    for _ in range(300):
        old, new = map(split_lines, random_pair(rng))
        assert rebuilt(old, new)[0] == new


def test_git_applies_the_diffs(tmp_path):
    rng = random.Random(2)
    pairs = {f"f{n}": random_pair(rng) for n in range(100)}
    patch = ""
    for name, (old, new) in pairs.items():
        (tmp_path / name).write_bytes(old.encode())
        patch += unified_diff(old, new, old_name=f"a/{name}", new_name=f"b/{name}")
    subprocess.run(["git", "apply", "--whitespace=nowarn"], cwd=tmp_path, input=patch.encode(), check=True)
    assert {name: (tmp_path / name).read_bytes().decode() for name in pairs} == {n: p[1] for n, p in pairs.items()}


@pytest.mark.parametrize("unique_names", [True, False])
def test_many_edits_in_a_large_repetitive_text_stay_one_line_each(unique_names):
    block = "---\nkind: Deployment\nname: {}\nspec:\n  replicas: 2\n  image: web:1.4\n  port: 80\n"
    old = "".join(block.format(n if unique_names else "same") for n in range(3000))
    new = split_lines(old.replace("1.4", "1.5"))
    assert rebuilt(split_lines(old), new) == (new, 2 * 3000)


def test_a_shuffle_past_the_budget_is_still_a_correct_diff():
    rng = random.Random(3)
    old, new = ([f"{rng.randrange(300)}\n" for _ in range(5000)] for _ in range(2))
    assert rebuilt(old, new)[0] == new
