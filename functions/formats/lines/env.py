"""Environment files, as dotenv libraries, Docker Compose and shells read them."""

import re
from collections.abc import Hashable, Iterator

from functions.errors import ParseError
from functions.formats.lines.document import LineDocument
from functions.formats.lines.entries import Entry, Keys, split_key
from functions.formats.spelling import hunks, respell
from functions.formats.splices import Splices, scan
from functions.formats.tallies import ENV_TALLIES
from functions.formats.written import Written, marks_of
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
# Where a shell would run something: `$(…)`, backticks, arithmetic, and any `${…}` but a name with a plain default.
_WORD = r"""[^'"\\`{}$\r\n]"""
_VARIABLE = rf"\{{\w++(?:(?::?[-+?=]|[%#/])(?:{_WORD}|\$\w|\$\{{\w++(?::?-{_WORD}*+)?\}})*+)?\}}"
_CODE = re.compile(rf"`|\$(?=[(\[]|\\[\r\n]|(?!{_VARIABLE})\{{)")
_SPELLING = {
    '"': re.compile(rf"""\\(?:[\\'"abfnrtv]|{_CODE.pattern})|\r\n|.""", re.DOTALL),
    "'": re.compile(r"\\[\\']|\r\n|.", re.DOTALL),
}
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_WRITTEN = {"\\": "\\\\", '"': '\\"'} | {character: f"\\{letter}" for letter, character in _CONTROLS.items()}
# Some readers give these a meaning outside quotes. At the second kind a shell ends the value and runs the rest.
_DELICATE, _SHELL = re.compile(r"""[#'"\\]"""), re.compile(r"[\s;&|<>()]")
_SHELL_QUOTING = re.compile(r"""['"\\`(]|\$\{\w*+[^\w}]""")
_EXPANDED = re.compile(r"[$`]")
_READ_APART, _SPECIAL_IF_BARE = re.compile(r"[$`\\\r]"), re.compile(r"""[\s#'";&|<>()~]""")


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
            if _SHELL.search(name) or _EXPANDED.search(name):
                raise self.refusal(keys, "a variable's name cannot hold $, backticks or shell operators")
        return written

    def spell_key(self, keys: Keys) -> str:
        return ".".join(keys)

    def spell_value(self, keys: Keys, text: str, lead: str) -> str:
        return text if _can_be_bare(text, "") else _quoted(text)

    def rewrite(self, splices: Splices, entry: Entry, text: str) -> None:
        old = self.body[entry.value_start : entry.value_end]
        if _CODE.search(text):
            new = _quoted(text).replace("\n", splices.eol)
        elif old == entry.text:
            new = text if _can_be_bare(text, old) else _quoted(text)
        elif old[0] == '"':
            new = _respelled(old[1:-1], entry.text, text)
        elif "'" in text and "$" in text:
            # Double quotes would have the $ expanded, and a shell ends single quotes at \' and runs the rest.
            reason = "no quoting holds both ' and a literal $ for shells and dotenv alike; write this value by hand"
            raise self.refusal(entry.keys, reason)
        elif (
            "\r" in text
            or "'" in text
            or (_backslashes_differ_by_reader(text) and not _backslashes_differ_by_reader(entry.text))
        ):
            new = _quoted(text)
        else:
            new = "'" + text.replace("\n", splices.eol) + "'"
        splices.replace_exactly(entry.value_start, entry.value_end, new)

    def written_entry(self, entry: Entry) -> Written:
        """Quotes are only layout around a value that no reader would expand, split or unescape."""
        source = self.body[entry.value_start : entry.value_end]
        separator = self.body[entry.key_end : entry.value_start]
        marks = [
            self.body[entry.start : entry.key_start].strip(),
            "literal" if source.startswith("'") and _EXPANDED.search(source) else "",
        ]
        bare = source == entry.text
        inner = source if bare else source[1:-1]
        spelling = [
            "" if separator == "=" else f"separator {separator!r}",
            source if _READ_APART.search(inner) or (bare and _SPECIAL_IF_BARE.search(inner)) else "",
            # A shell takes a CR, or a # that no blank sets apart, for more of the value.
            "CR" if self.body.startswith("\r", entry.value_end) else "",
            self.body[entry.value_end : entry.end] if self.body.startswith("#", entry.value_end) else "",
        ]
        return Written(self.body[entry.start : entry.value_end], marks_of(marks), marks_of(spelling), entry.start)

    def ordered_parts(self) -> list[Hashable]:
        """A value that is expanded sees only the variables above it."""
        return [entry.keys for entry in self.entries] if any(_EXPANDED.search(e.text) for e in self.entries) else []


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


def _can_be_bare(text: str, old: str) -> bool:
    """A delicate character needs no quotes if the value held it without them before."""
    if text.startswith(("'", '"', "#")) or text != text.strip() or not _BARE.fullmatch(text):
        return False
    # A bare blank or operator shows that no shell reads the file, unless the old value was quoting it in some way.
    operators = set() if _SHELL_QUOTING.search(old) else set(old)
    return (
        set(_DELICATE.findall(text)) <= set(old) and set(_SHELL.findall(text)) <= operators and not _CODE.search(text)
    )


def _backslashes_differ_by_reader(text: str) -> bool:
    return "\\\\" in text or text.endswith("\\")


def _escape(character: str) -> str:
    return _WRITTEN.get(character, character)


def _quoted(text: str) -> str:
    """In double quotes, so that `${NAME}` is expanded; but what a shell would run goes in single ones if it can."""
    if _CODE.search(text) and not ("'" in text or "\r" in text or text.endswith("\\")):
        return f"'{text}'"
    return '"' + _CODE.sub(r"\\\g<0>", "".join(map(_escape, text))) + '"'


def _respelled(written: str, old: str, new: str) -> str:
    inner = "".join(respell(old, _SPELLING['"'].findall(written), hunks(old, new), _escape))
    # A backslash that stood for itself can form an escape with a new neighbour.
    return f'"{inner}"' if _QUOTED.fullmatch(f'"{inner}"') and _unescaped(inner, '"') == new else _quoted(new)
