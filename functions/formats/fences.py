"""Recognise text that was pasted together with the Markdown code fence around it."""

import re

from functions.errors import ParseError
from functions.formats.document import Document
from functions.text.lines import bare_lines
from functions.values import leaves

_FENCE = "```"
_OPENING = re.compile(rf"\ufeff?\s*(?={_FENCE})")
_REASON = f"this is a Markdown code fence; remove the lines of {_FENCE}"


def blame_fence(error: ParseError, text: str) -> ParseError:
    """The fence, if the text opens with one or the parser tripped over one. Otherwise the error as it is."""
    if opening := _OPENING.match(text):
        return ParseError.at(_REASON, text, opening.end())
    if error.line and _FENCE in text:
        line = "".join(bare_lines(text)[error.line - 1 : error.line])
        if opening := _OPENING.match(line):
            return ParseError(_REASON, error.line, opening.end() + 1)
    return error


def refuse_fence_keys(document: Document) -> None:
    """For formats in which a bare word is a key, so that a fence is no syntax error."""
    if _FENCE in document.text:
        for place, _ in leaves(document.roots):
            if str(place[-1]).startswith(_FENCE):
                raise ParseError(_REASON, document.line(place), 1)
