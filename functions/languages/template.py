"""The everyday part of Go's text/template, interpreted over plain data."""

import json
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from functions.errors import EngineError
from functions.limits import check_expression, check_result_size
from functions.values import Value, as_text

_STRING = r'"(?:[^"\\\n]|\\.)*+"|`[^`]*+`'
_ACTION = re.compile(rf"\{{\{{(-\s)?((?:{_STRING}|[^\"`])*?)(\s-)?\}}\}}")
_TOKEN = re.compile(rf"{_STRING}|\||[^\s|\"`]+")
_OPERAND = re.compile(rf"{_STRING}|(?:\.[A-Za-z_]\w*)+|[0-9]{{1,18}}")
_TEXT_FUNCTIONS: dict[str, Callable[..., str]] = {
    "toUpper": str.upper,
    "toLower": str.lower,
    "trimSpace": str.strip,
    "trimPrefix": str.removeprefix,
    "trimSuffix": str.removesuffix,
}
_ARITY = {"normalizeName": 1, "toUpper": 1, "toLower": 1, "trimSpace": 1, "trimPrefix": 2, "trimSuffix": 2, "index": 2}

Commands = list[list[str]]  # an action: the commands between its pipes, each a list of tokens


@lru_cache(maxsize=256)
def parse_template(source: str) -> list[str | Commands]:
    check_expression(source)
    pieces: list[str | Commands] = []
    position, trim = 0, False
    while True:
        start = source.find("{{", position)
        literal = source[position:] if start < 0 else source[position:start]
        literal = literal.lstrip() if trim else literal
        if start < 0:
            return [*pieces, literal]
        action = _ACTION.match(source, start)
        if not action:
            raise EngineError(f"template, column {start + 1}: the action is not closed")
        pieces += [literal.rstrip() if action[1] else literal, _commands(action[2], start + 1)]
        position, trim = action.end(), bool(action[3])


def _commands(action: str, column: int) -> Commands:
    commands: Commands = [[]]
    for token in _TOKEN.findall(action):
        if token == "|":
            commands.append([])
        else:
            commands[-1].append(token)
    for position, command in enumerate(commands):
        is_call = bool(command) and command[0] in _ARITY
        unsupported = [token for token in command[is_call:] if not _OPERAND.fullmatch(token)]
        if unsupported:
            raise EngineError(f"template, column {column}: {unsupported[0]!r} is not supported")
        given = len(command) - 1 + bool(position)
        if is_call and given != _ARITY[command[0]]:
            raise EngineError(f"template, column {column}: {command[0]} takes {_ARITY[command[0]]}, not {given}")
        if not is_call and (position or len(command) != 1):
            raise EngineError(f"template, column {column}: expected a function or a single value")
    return commands


def render_template(source: str, data: Mapping[str, Any], normalize_name: Callable[[str], str]) -> str:
    functions = _TEXT_FUNCTIONS | {"normalizeName": normalize_name}
    pieces, size = [], 0
    for piece in parse_template(source):
        pieces.append(piece if isinstance(piece, str) else as_text(_run(piece, data, functions)))
        size += len(pieces[-1])
        check_result_size(size)
    return "".join(pieces)


def _run(commands: Commands, data: Mapping[str, Any], functions: dict[str, Callable[..., str]]) -> Value:
    piped: list[Value] = []
    for name, *operands in commands:
        arguments = [*(_operand(token, data) for token in operands), *piped]
        if name == "index":
            piped = [_child(*arguments)]
        elif name not in functions:
            piped = [_operand(name, data)]
        elif all(isinstance(argument, str) for argument in arguments):
            piped = [functions[name](*arguments)]
        else:
            raise EngineError(f"template: {name} takes strings")
    return piped[0]


def _operand(token: str, data: Value) -> Value:
    if token.startswith("`"):
        return token[1:-1]
    if token.startswith("."):
        for key in token[1:].split("."):
            data = _child(data, key)
        return data
    try:
        return json.loads(token, strict=False)
    except ValueError:
        raise EngineError("template: a string has an escape, or a number a form, that is not supported") from None


def _child(parent: Value, key: Value) -> Value:
    if isinstance(parent, dict) and isinstance(key, str) and key in parent:
        return parent[key]
    if isinstance(parent, list) and type(key) is int and 0 <= key < len(parent):
        return parent[key]
    raise EngineError(f"template: there is no field or key {as_text(key)!r}")
