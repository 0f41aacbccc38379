"""find and findAll, with a regular expression."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from cel_expr_python import cel

from functions.languages.regexps import compile_regexp
from functions.languages.sandbox.cel_libraries.declaring import INT, STRING, Overload

_compile = lru_cache(maxsize=32)(compile_regexp)


def _matches(text: str, pattern: str) -> Iterator[str]:
    last_end = -1
    for found in _compile(pattern).finditer(text):
        if found.end() != last_end:  # Go skips an empty match that touches the one before it
            yield found.group()
        last_end = found.end()


def _find_all(text: str, pattern: str, most: int = -1) -> list[str]:
    _compile(pattern)  # a bad one is an error even if no match is wanted
    return list(islice(_matches(text, pattern), None if most < 0 else most))


OVERLOADS = [
    Overload(".find", [STRING, STRING], STRING, lambda text, pattern: next(_matches(text, pattern), "")),
    Overload(".findAll", [STRING, STRING], cel.Type.List(STRING), _find_all),
    Overload(".findAll", [STRING, STRING, INT], cel.Type.List(STRING), _find_all),
]
