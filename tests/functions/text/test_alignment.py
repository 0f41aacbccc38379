"""Lining up two sequences."""

import pytest

from functions.text.alignment import common_ends, unique_pairs


@pytest.mark.parametrize(
    ("old", "new", "ends"),
    [("", "a", (0, 0)), ("ab", "ab", (2, 0)), ("abc", "axxc", (1, 1)), ("aa", "aaa", (2, 0)), ("ab", "xab", (0, 2))],
)
def test_common_ends_never_overlap(old, new, ends):
    assert common_ends(old, new) == common_ends(new, old) == ends


def test_unique_pairs_leave_out_what_repeats_on_either_side_and_what_moved():
    assert unique_pairs("mxxaybc", "xayybcm") == [(3, 1), (5, 4), (6, 5)]
