"""`re`, `json` and `print` of Starlark programs. This runs only inside the sandbox."""

import json
import re
from functools import cache, lru_cache
from typing import Any

import starlark

from functions.errors import EngineError
from functions.languages.regexps import compile_regexp

_Extension = starlark.LibraryExtension
GLOBALS = starlark.Globals.extended_by([_Extension.StructType, _Extension.Json, _Extension.Map, _Extension.Filter])

_MOST_PRINTED, _LONGEST_PRINTED = 100, 2000  # lines for a resource, and characters in one
PRINTED: list[str] = []  # for the resource at hand

# Only plain data passes between Python and Starlark, so match objects and tuples are made on this side.
_SOURCE = """
def _match(string, found):
    if found == None:
        return None
    spans, names = found
    def span(group = 0):
        number = names.get(group, group)
        if type(number) != "int" or number < 0 or number >= len(spans):
            fail("the pattern has no group", repr(group))
        return tuple(spans[number])
    def text(group = 0):
        start, end = span(group)
        return string[start:end]
    return struct(
        group = text,
        groups = lambda: tuple([text(number) for number in range(1, len(spans))]),
        span = span,
        start = lambda group = 0: span(group)[0],
        end = lambda group = 0: span(group)[1],
    )

def search(pattern, string):
    return _match(string, _find("search", pattern, string))

def match(pattern, string):
    return _match(string, _find("match", pattern, string))

def fullmatch(pattern, string):
    return _match(string, _find("fullmatch", pattern, string))

def findall(pattern, string):
    return [tuple(found) if len(found) > 1 else found[0] for found in _find_all(pattern, string)]

def sub(pattern, repl, string, count = 0):
    return _sub(pattern, repl, string, count)

def _refuse_infinity(value, most_levels):
    level = [value]
    for _ in range(most_levels):  # There is no `while`, and the stack is too short for recursion.
        below = []
        for item in level:
            if type(item) == "float" and str(item) in ("+inf", "-inf", "nan"):
                fail("JSON has no number", item)
            below.extend(item.values() if type(item) == "dict" else item if type(item) in ("list", "tuple") else ())
        if not below:
            return
        level = below

def encode(value):
    text = json.encode(value)
    if "null" in text:  # which is also what infinity silently becomes
        _refuse_infinity(value, len(text))
    return text

def decode(text):
    return _decode(text)

def indent(text, prefix = "", indent = "\\t"):
    return _indent(text, indent).replace("\\n", "\\n" + prefix)

def print(*values):
    _print(" ".join([str(value) for value in values]))

re_module = struct(search = search, match = match, fullmatch = fullmatch, findall = findall, sub = sub)
json_module = struct(encode = encode, decode = decode, indent = indent)
"""
_GROUP_REFERENCE = re.compile(r"\\(?:([1-9])|g<(\w+)>)")
_compiled = lru_cache(maxsize=16)(compile_regexp)


@cache
def library() -> starlark.FrozenModule:
    """Frozen, so no program can leave anything in it for the next."""
    module = starlark.Module()
    for helper in (_find, _find_all, _sub, _decode, _indent, _print):
        module.add_callable(helper.__name__, helper)
    starlark.eval(module, starlark.parse("library", _SOURCE, starlark.Dialect.extended()), GLOBALS)
    return module.freeze()


def _print(text: str) -> None:
    if len(PRINTED) < _MOST_PRINTED:
        PRINTED.append(text if len(text) <= _LONGEST_PRINTED else f"{text[:_LONGEST_PRINTED]}…")
    elif len(PRINTED) == _MOST_PRINTED:
        PRINTED.append("…")


def _need_strings(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise EngineError(f"the argument `{name}` must be a string")


def _find(method: str, pattern: str, string: str) -> list[Any] | None:
    """The span of each group, and the numbers of those with a name."""
    _need_strings(pattern=pattern, string=string)
    regexp = _compiled(pattern)
    found = getattr(regexp, method)(string)
    return [[[*found.span(number)] for number in range(regexp.groups + 1)], regexp.groupindex] if found else None


def _find_all(pattern: str, string: str) -> list[list[str]]:
    _need_strings(pattern=pattern, string=string)
    return [[*found.groups("")] or [found.group()] for found in _compiled(pattern).finditer(string)]


def _sub(pattern: str, repl: str, string: str, count: int) -> str:
    _need_strings(pattern=pattern, repl=repl, string=string)
    regexp = _compiled(pattern)

    def number(reference: re.Match[str]) -> int:
        name = reference[1] or reference[2]
        found: int = int(name) if name.isdecimal() else regexp.groupindex.get(name, -1)
        if not 0 <= found <= regexp.groups:
            raise EngineError(f"the pattern has no group {name}")
        return found

    def replacement(found: Any) -> str:
        return _GROUP_REFERENCE.sub(lambda reference: found.group(number(reference)) or "", repl)

    return str(regexp.sub(replacement, string, count))


def _decode(text: str) -> Any:
    """The interpreter's own decoder sorts keys and rounds huge integers."""
    _need_strings(text=text)
    try:
        return json.loads(text)
    except ValueError as error:
        raise EngineError(f"the text is not JSON: {error}") from None


def _indent(text: str, indent: str) -> str:
    _need_strings(indent=indent)
    return json.dumps(_decode(text), indent=indent, ensure_ascii=False)
