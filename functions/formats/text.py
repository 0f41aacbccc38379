"""Any text, held whole as one string."""

from functions.errors import EngineError
from functions.formats.changes import ListChange
from functions.formats.document import only_root
from functions.formats.spliced import SplicedDocument
from functions.formats.splices import Splices
from functions.values import Place, Value

TOOLCHAIN = "AppConfig/Text"
KEY = "text"


class TextDocument(SplicedDocument):
    def read(self) -> list[Value]:
        return [{KEY: self.body}]

    def splice(self, splices: Splices, change: ListChange) -> None:
        root = only_root(change.value, TOOLCHAIN)
        if not isinstance(root, dict) or [*root] != [KEY] or not isinstance(root[KEY], str):
            raise EngineError(f"{TOOLCHAIN} has no fields but the string at the path {KEY}; use search-replace on it")
        splices.replace_exactly(0, len(self.body), root[KEY])

    def splice_comment(self, splices: Splices, place: Place, comment: str) -> None:
        raise EngineError(f"{TOOLCHAIN} has no comments")

    def comment(self, place: Place) -> str:
        return ""

    def offset(self, place: Place) -> int:
        return 0
