"""The base of formats whose values may share a line, and so share the comment at its end."""

import re
from abc import abstractmethod
from collections.abc import Mapping
from typing import ClassVar, Self

from functions.errors import EngineError
from functions.formats.spliced import SplicedDocument
from functions.formats.splices import Splices
from functions.values import Place

_LINE_END = re.compile(
    r"(?:[ \t]*,)?(?P<gap>[ \t]*)(?P<comment>(?P<mark>#|//)[^\r\n]*|/\*[^\r\n]*?\*/|)[ \t]*(?=\r?\n|\Z)"
)


class LineCommentDocument(SplicedDocument):
    no_room: ClassVar[str]  # advice for the error about a place that cannot take a comment

    @abstractmethod
    def comment_anchors(self, place: Place) -> list[int]:
        """Where a place's comment may follow, best first: after its own text, then after what encloses it."""

    def _slot(self, place: Place) -> re.Match[str] | None:
        anchors = self.comment_anchors(place)
        return next(filter(None, (_LINE_END.match(self.body, anchor) for anchor in anchors)), None)

    def on_line_of(self, offset: int, others: list[int]) -> list[int]:
        line = self.line_at(offset)
        return [other for other in others if self.line_at(other) == line]

    def comment(self, place: Place) -> str:
        slot = self._slot(place)
        return slot["comment"].rstrip() if slot else ""

    def commented(self, comments: Mapping[Place, str]) -> Self:
        by_line = {slot.end() if (slot := self._slot(place)) else place: place for place in comments}
        return super().commented({place: comments[place] for place in by_line.values()})

    def splice_comment(self, splices: Splices, place: Place, comment: str) -> None:
        slot = self._slot(place)
        if slot is None:
            if comment:
                raise EngineError(f"line {self.line(place)}: a comment cannot stand here; {self.no_room}")
        elif comment:
            gap = slot["gap"] if slot["comment"] else " "
            splices.replace(slot.start("gap"), slot.end("comment"), f"{gap}{slot['mark'] or '#'} {comment}")
        elif slot["comment"]:
            splices.delete(slot.start("gap"), slot.end())
