"""HCL's strings and the form that they have in a tree.

As in OpenTofu's JSON syntax, every string in the tree is a template: the reference `var.zone` is "${var.zone}", and a
literal "${" is "$${". So code and text can be told apart from the string alone.
"""

import re
from typing import NamedTuple

ESCAPE = r'\\(?:[nrt"\\]|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|U(?!0000[dD][89a-fA-F])00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4})'
_ESCAPE = re.compile(ESCAPE)
_LETTERS = {"\n": "n", "\r": "r", "\t": "t", '"': '"', "\\": "\\"}
_MEANINGS = {letter: character for character, letter in _LETTERS.items()}
_SPECIAL = re.compile(r'["\\\x00-\x1f\x7f]')


class Part(NamedTuple):
    """Literal text as it is meant, or an interpolation or a directive as it is written."""

    text: str
    code: bool = False


def protect(text: str) -> str:
    return text.replace("${", "$${").replace("%{", "%%{")


def unprotect(text: str) -> str:
    return text.replace("$${", "${").replace("%%{", "%{")


def template(parts: list[Part]) -> str:
    pieces: list[str] = []
    for text, code in parts:
        if code and pieces and pieces[-1].endswith(text[0]):  # it would escape the code's own mark
            literal = pieces[-1].rstrip(text[0])
            pieces[-1] = f'{literal}${{"{pieces[-1][len(literal) :]}"}}'
        pieces.append(text if code else protect(text))
    return "".join(pieces)


def escape(text: str) -> str:
    return _SPECIAL.sub(lambda found: "\\" + _LETTERS.get(found[0], f"u{ord(found[0]):04x}"), text)


def unescape(source: str) -> str:
    return _ESCAPE.sub(lambda found: _MEANINGS.get(found[0][1]) or chr(int(found[0].lstrip("\\uU"), 16)), source)


def common_margin(lines: list[str]) -> str:
    """What `<<-` takes from the start of each line that is not blank."""
    return min((line[: len(line) - len(line.lstrip(" \t"))] for line in lines if line.strip()), key=len, default="")


def flush_left(text: str) -> str:
    lines = text.split("\n")
    width = len(common_margin(lines))
    return "\n".join(line[width:] if line.strip() else line for line in lines)
