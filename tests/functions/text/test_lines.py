"""Line endings and byte order marks."""

import pytest

from functions.text.lines import restore_layout


@pytest.mark.parametrize(
    ("original", "edited", "expected"),
    [
        ("\ufeffa\r\nb\r\n", "a\nx\nb\n", "\ufeffa\r\nx\r\nb\r\n"),
        ("a\nb", "a\r\nb\r\nc", "a\nb\nc"),
        ("a\r\nb\nc\nd\r\ne\n", "new\na\nb\nd\ne\n", "new\na\r\nb\nd\r\ne\n"),
        ("a=1\nb=2\r\nc=3\n", "a=1\nb=9\nc=3\n", "a=1\nb=9\r\nc=3\n"),
        ("a=1\nb=2\r\nc=3\n", "a=1\n# why\nb=9\nc=3\n", "a=1\n# why\nb=9\r\nc=3\n"),
        ("a=1\nb=2\r\nc=3\n", "b=9\nc=3\n", "b=9\r\nc=3\n"),
        ("a\rb\nc\nd\n", "a\n\nb\nc\nd\n", "a\r\rb\nc\nd\n"),
    ],
)
def test_text_from_a_browser_gets_its_layout_back(original, edited, expected):
    assert restore_layout(edited, original) == expected
