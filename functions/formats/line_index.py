"""Turn offsets into line numbers without counting the line breaks anew for each."""

from bisect import bisect_right
from itertools import accumulate

from functions.text.lines import line_ending


class LineIndex:
    def __init__(self, text: str) -> None:
        lines = text.split(line_ending(text)[-1])
        self._starts = [*accumulate((len(line) + 1 for line in lines), initial=0)]

    def line_at(self, offset: int) -> int:
        """Lines count from 1."""
        return bisect_right(self._starts, offset)
