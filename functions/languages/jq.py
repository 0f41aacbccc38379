"""jq, compiled and run in the sandbox, with hints for those who expected yq."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

from functions.errors import EngineError
from functions.languages.sandbox.client import call
from functions.limits import check_expression
from functions.model.draft import DraftResource
from functions.values import Value

_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*"?)|#[^\n]*', re.DOTALL)
_WORD = r"(?<![\w.$])"  # a function's name, not a key's or a variable's
# yq's own forms, and what to write instead.
_HINTS = {
    r"\.\w+/[A-Za-z]": 'quote a key that holds dots or slashes, as in .labels["app.kubernetes.io/name"]',
    r"\.([A-Za-z_]\w*(?:-\w+)+)": r'quote a key that holds a hyphen, as in .["\1"]',
    r"\.[A-Za-z_]\w*\.(\d+)\b": r"write an index as [\1]",
    r"\.\*": "write .[] for every value",
    _WORD + r"with\s*\(": "write with(PATH; UPDATE) as (PATH) |= (UPDATE)",
    _WORD + r"(?:strenv|env|envsubst|load|load_str)\s*\(": "pass a value as key=value, and read it as $params.key",
    _WORD + r"(?:explode|sort_keys|sortKeys)\s*\(": "aliases are already resolved, and keys keep their order",
    _WORD + r"(?:style|tag|anchor|alias|(?:line|head|foot)_?[cC]omment|comments)\b(?!\s*:)": (
        "it sees only values, not styles, tags, anchors or comments; set-path-comment writes a comment"
    ),
    _WORD
    + r"(?:documentIndex|document_index|di)\b": "it sees one resource at a time; choose by .kind or WhereResource",
    _WORD + r"(upcase|downcase)\b": r"write ascii_\1",
    _WORD + r"(to|from)_(json|string|number)\b": r"write \1\2",
    _WORD + r"to_?bool\b": 'write . == "true"',
    _WORD + r'(g?sub)\s*\(\s*""\s*,': r"separate the arguments of \1 with a semicolon",
}


@lru_cache(maxsize=256)
def check(expression: str) -> str:
    """Return the expression if it compiles."""
    check_expression(expression)
    try:
        call("jq", expression=expression, params={}, inputs=[])
    except EngineError as error:
        if "does not compile" not in str(error):
            raise
        raise EngineError(f"{error}{_hint(expression) or '. The language is jq, not yq'}") from None
    return expression


def evaluate(
    expression: str, params: Mapping[str, str], resources: Sequence[DraftResource], *, edit: bool = False
) -> Iterator[tuple[DraftResource, list[Value]]]:
    """Each resource with its results. A fault raises."""
    inputs = [resource.data for resource in resources]
    replies = call("jq", expression=expression, params=params, inputs=inputs, edit=edit)
    for resource, (results, fault) in zip(resources, replies, strict=True):
        if fault:
            raise resource.error((), fault + _hint(expression))
        yield resource, results


def _hint(expression: str) -> str:
    code = _STRING_OR_COMMENT.sub(lambda found: '""' if found[1] else "", expression)
    hints = [found.expand(hint)[:200] for form, hint in _HINTS.items() if (found := re.search(form, code))]
    return f". The language is jq, not yq: {'; '.join(hints)}" if hints else ""
