"""Environment files, as dotenv libraries, Docker Compose and shells read them."""

import re
from collections.abc import Iterator

from functions.errors import ParseError
from functions.formats.lines.document import LineDocument
from functions.formats.lines.entries import Entry, Keys, split_key
from functions.formats.spelling import hunks, respell
from functions.formats.splices import Splices, scan
from functions.formats.tallies import ENV_TALLIES
from functions.values import METADATA

_KEY = r"""[^\s=#'"]++"""
_FILLER = re.compile(r"(?:[^\S\r\n]*+(?:#[^\r\n]*+)?(?:\r\n?|\n|\Z))*+")
_HEAD = re.compile(
    rf"[^\S\r\n]*+(?:export[ \t]++(?=[^\s=#]))?(?P<key>(?:{_KEY})?)(?P<mark>[ \t]*+=(?:[ \t]++(?!#))?)?",
)
_TAIL = re.compile(r"[^\S\r\n]*+(?:#[^\r\n]*+)?(?![^\r\n])")
_BARE = re.compile(r"(?:\S++|[^\S\r\n]++(?=[^\s#]))*+")
_LITERAL = re.compile(r"'[^']*+'")
_QUOTED = re.compile(r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'""", re.DOTALL)
_BREAK = re.compile(r"\r\n?|\n")
_SPELLING = {'"': re.compile(r"""\\[\\'"abfnrtv]|\r\n|.""", re.DOTALL), "'": re.compile(r"\\[\\']|\r\n|.", re.DOTALL)}
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_WRITTEN = {"\\": "\\\\", '"': '\\"'} | {character: f"\\{letter}" for letter, character in _CONTROLS.items()}
# Some readers give these a meaning outside quotes; the second kind matters to a file that a shell reads.
_DELICATE, _SHELL = re.compile(r"""[\s#'"\\`]"""), re.compile(r"[;&|<>()]")


class EnvDocument(LineDocument):
    tallies = ENV_TALLIES
    format_name = "Env"

    def scan(self) -> Iterator[tuple[Entry, bool]]:
        body, position = self.body, 0
        while (start := scan(_FILLER, body, position).end()) < len(body):
            head = scan(_HEAD, body, start)
            end, text = self._value(head.end()) if head["mark"] else (head.end(), "")
            tail = _TAIL.match(body, end)
            if tail is None or not head["key"]:
                raise ParseError.at("expected NAME=value or a # comment", body, end if head["key"] else head.end("key"))
            position = tail.end()
            yield Entry(_keys(head["key"]), text, start, *head.span("key"), head.end(), end, position), False

    def _value(self, start: int) -> tuple[int, str]:
        """Where the value ends, and its text."""
        body = self.body
        if body.startswith(("'", '"'), start):
            if (literal := _LITERAL.match(body, start)) and _TAIL.match(body, literal.end()):
                return literal.end(), _BREAK.sub("\n", literal[0][1:-1])
            quoted = _QUOTED.match(body, start)
            if quoted and _TAIL.match(body, quoted.end()):
                return quoted.end(), _unescaped(quoted[0][1:-1], body[start])
            if quoted is None or _BREAK.search(quoted[0]):
                raise ParseError.at("this quote is not closed at the end of a value", body, start)
        bare = scan(_BARE, body, start)
        return bare.end(), bare[0]

    def keys_once_written(self, keys: Keys) -> Keys:
        name = ".".join(keys)
        written = _keys(name)
        if written not in self.by_keys:
            if "." in name and len(written) == 1:
                raise self.refusal(keys, f"Env has no nested maps, and only {METADATA}.* keys may hold dots")
            if not re.fullmatch(_KEY, name):
                raise self.refusal(keys, "a variable's name cannot be empty or hold blanks, quotes, = or #")
        return written

    def spell_key(self, keys: Keys) -> str:
        return ".".join(keys)

    def spell_value(self, keys: Keys, text: str, lead: str) -> str:
        return text if _can_be_bare(text, "", lead) else _quoted(text)

    def rewrite(self, splices: Splices, entry: Entry, text: str) -> None:
        old = self.body[entry.value_start : entry.value_end]
        if old == entry.text:
            new = text if _can_be_bare(text, old, self.body[entry.start : entry.key_start]) else _quoted(text)
        elif old[0] == '"':
            new = _respelled(old[1:-1], entry.text, text)
        elif "\r" in text or ("'" in text and "$" not in text):
            new = _quoted(text)
        elif "'" in text:  # double quotes would have the $ expanded
            new = "'" + re.sub(r"([\\'])", r"\\\1", text).replace("\n", splices.eol) + "'"
        elif _backslashes_differ_by_reader(text) and not _backslashes_differ_by_reader(entry.text):
            new = _quoted(text)
        else:
            new = "'" + text.replace("\n", splices.eol) + "'"
        splices.replace_exactly(entry.value_start, entry.value_end, new)


def _keys(name: str) -> Keys:
    return split_key(name) if name.startswith(f"{METADATA}.") else (name,)


def _unescaped(written: str, quote: str) -> str:
    if "\\" not in written and "\r" not in written:
        return written
    return "".join(map(_character, _SPELLING[quote].findall(written)))


def _character(spelling: str) -> str:
    if spelling[0] == "\r":
        return "\n"
    return spelling if len(spelling) == 1 else _CONTROLS.get(spelling[1], spelling[1])


def _can_be_bare(text: str, old: str, lead: str) -> bool:
    """A delicate character needs no quotes if the value held it without them before."""
    if text.startswith(("'", '"', "#")) or text != text.strip() or not _BARE.fullmatch(text):
        return False
    delicate = _DELICATE.findall(text) + (_SHELL.findall(text) if lead.split()[:1] == ["export"] else [])
    return set(delicate) <= set(old)


def _backslashes_differ_by_reader(text: str) -> bool:
    return "\\\\" in text or text.endswith("\\")


def _escape(character: str) -> str:
    return _WRITTEN.get(character, character)


def _quoted(text: str) -> str:
    return f'"{"".join(map(_escape, text))}"'


def _respelled(written: str, old: str, new: str) -> str:
    inner = "".join(respell(old, _SPELLING['"'].findall(written), hunks(old, new), _escape))
    # A backslash that stood for itself can form an escape with a new neighbour.
    return f'"{inner}"' if _QUOTED.fullmatch(f'"{inner}"') and _unescaped(inner, '"') == new else _quoted(new)
