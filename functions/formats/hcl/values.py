"""Write values as HCL expressions."""

import math

from functions.errors import EngineError, ParseError
from functions.formats.hcl.expressions import NAME, SPACE, Expressions, Node
from functions.formats.hcl.strings import Part, common_margin, escape, protect, template, unescape
from functions.formats.spelling import respell_source
from functions.formats.statements import VERBATIM_BREAK
from functions.values import Value


def split(text: str) -> list[Part]:
    """The parts of a string of the tree."""
    if "${" not in text and "%{" not in text:
        return [Part(text)]
    try:
        return Expressions(text).parts()
    except ParseError as error:
        raise EngineError(f"{text[:100]!r} is not valid HCL: {error.reason}; a literal ${{ is written $${{") from None


def is_code(parts: list[Part]) -> bool:
    """Whether a string is one expression and nothing else."""
    return len(parts) == 1 and parts[0].code and parts[0].text[0] == "$"


def replace_within(text: str, search: str, replacement: str) -> str:
    """Text stays text and code stays code, unless the search itself spans an interpolation's mark."""
    parts = split(text)
    if ("${" in search or "%{" in search) and any(part.code for part in parts):
        return text.replace(search, replacement)
    return template(
        [
            Part(
                f"{old[:2]}{old[2:-1].replace(search, replacement)}}}" if code else old.replace(search, replacement),
                code,
            )
            for old, code in parts
        ]
    )


def write_key(key: str) -> str:
    return key if NAME.fullmatch(key) and key not in ("for", "null", "true", "false") else quoted(key)


def quoted(text: str) -> str:
    inner = "".join(part.text if part.code else escape(protect(part.text)) for part in split(text))
    return f'"{inner}"'.replace("\n", VERBATIM_BREAK)


def write_value(value: Value, step: str = "") -> str:
    """With a `step` of indentation, objects take several lines; without one, all stays on one."""
    if isinstance(value, dict):
        items = [f"{write_key(key)} = {write_value(item, step)}" for key, item in value.items()]
        if not items:
            return "{}"
        return _on_lines("{", items, step, "}") if step else f"{{ {', '.join(items)} }}"
    if isinstance(value, list):
        items = [write_value(item, step) for item in value]
        if any("\n" in item for item in items):
            return _on_lines("[", [f"{item}," for item in items], step, "]")
        return f"[{', '.join(items)}]"
    if isinstance(value, str):
        source = value[2:-1]
        if is_code(split(value)) and _reads_as(source, value):
            return source.replace("\n", VERBATIM_BREAK)
        return quoted(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise EngineError(f"HCL has no number {value}")
    return "null" if value is None else repr(value).lower()


def write_like(text: str, old: Node, source: str) -> str:
    """A string in the style of the one that it replaces, if that style can hold it."""
    source = source.replace("\r\n", "\n")
    if old.kind == "heredoc":
        attempt = _heredoc(text, old, source)
    elif old.kind == "quoted" and is_code(split(old.value)):
        return quoted(text)
    elif old.kind == "quoted" and "\\" in source:
        attempt = f'"{respell_source(source[1:-1], quoted(text)[1:-1].replace(VERBATIM_BREAK, chr(10)), unescape)}"'
    else:
        return write_value(text)
    fits = "\r" not in attempt and "\0" not in attempt and _reads_as(attempt, text)
    return attempt.replace("\n", VERBATIM_BREAK) if fits else write_value(text)


def _heredoc(text: str, old: Node, source: str) -> str:
    opening, *lines, closing = source.split("\n")
    margin = common_margin(lines) if opening.startswith("<<-") else ""
    # Lines that stay keep their own indentation, which may mix tabs and spaces.
    known = dict(zip(old.value.split("\n"), lines, strict=False))
    written = [known.get(line, margin + line) if line.strip() else line for line in text.split("\n")[:-1]]
    return "\n".join([opening, *written, closing])


def _on_lines(opening: str, items: list[str], step: str, closing: str) -> str:
    return "\n".join([opening, *items]).replace("\n", "\n" + step) + "\n" + closing


def _reads_as(source: str, text: str) -> bool:
    parser = Expressions(source)
    try:
        return bool(parser.expression(SPACE).value == text) and not source[parser.at :].strip("\n")
    except ParseError:
        return False
