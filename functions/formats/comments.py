"""What the comments of all formats have in common."""

LINE_MARKS = ("#", "//", ";", "!")  # each opens a comment that runs to the end of its line, in some format
_MARKS = (*LINE_MARKS, "/*")


def may_hold_comment(text: str) -> bool:
    """A cheap over-estimate, for any format."""
    return any(mark in text for mark in _MARKS)


def comment_text(comment: str) -> str:
    """A comment without its marks, so that it can be compared with, or written into, another format."""
    if comment.startswith("/*"):
        return comment[2:].removesuffix("*/").strip()
    return comment.lstrip(comment[:1]).strip()
