"""Which version of a plain text last wrote each of its lines."""

from collections.abc import Iterable
from dataclasses import dataclass

from functions.formats.text import KEY
from functions.model.config import Config
from functions.mutations.blame import Blamed
from functions.text.diff import line_opcodes
from functions.text.lines import bare_lines


@dataclass(slots=True)
class BlamedLine(Blamed):
    number: int = 0

    @property
    def line(self) -> int:
        return self.number


def blame_lines(newest: Config, earlier: Iterable[Config]) -> list[Blamed]:
    """As `blame`, for a text that is one string."""
    [resource], newer = newest.resources, _lines(newest)
    info = resource.info()
    result: list[Blamed] = [
        BlamedLine(resource, (KEY,), KEY, line, 0, info, (KEY,), at, number=at + 1) for at, line in enumerate(newer)
    ]
    open_lines = dict(enumerate(result))
    for older in map(_lines, earlier):
        open_lines = {
            was: open_lines[now]
            for op in line_opcodes(older, newer)
            if op.tag == "equal"
            for now, was in enumerate(range(op.i1, op.i2), op.j1)
            if now in open_lines
        }
        if not open_lines:
            break
        for position, line in open_lines.items():
            line.age, line.position_then = line.age + 1, position
        newer = older
    return result


def _lines(config: Config) -> list[str]:
    lines = bare_lines(config.text)
    return lines if lines[-1] else lines[:-1]
