"""CEL with every extension and library that an expression may use."""

from functools import lru_cache
from itertools import permutations

from cel_expr_python import cel
from cel_expr_python.ext import ext_bindings, ext_encoders, ext_lists, ext_math, ext_optional, ext_strings

from functions.languages.sandbox.cel_libraries import (
    formats,
    lists,
    networks,
    ordering,
    quantities,
    searching,
    urls,
    versions,
)
from functions.languages.sandbox.cel_libraries.declaring import BOOL, DOUBLE, DYN, INT, Overload, extension

_LIBRARIES = [
    each
    for library in (formats, lists, networks, ordering, quantities, searching, urls, versions)
    for each in library.OVERLOADS
]
# The interpreter compares an integer with a double, but the compiler has to be told so.
_MIXED_COMPARISONS = [
    Overload(f"_{operator}_", [*pair], BOOL, None)
    for operator in ("<", "<=", ">", ">=")
    for pair in permutations((INT, cel.Type.UINT, DOUBLE), 2)
]


@lru_cache(maxsize=16)
def compiler(variables: tuple[str, ...]) -> cel.Env:
    return _environment(variables, _MIXED_COMPARISONS + formats.DECLARED + lists.DECLARED)


@lru_cache(maxsize=1)
def interpreter() -> cel.Env:
    """Runs what `compiler` made. They are two, because each lacks functions that the other refuses to have twice."""
    return _environment((), formats.TWINS + lists.STEPS)


def _environment(variables: tuple[str, ...], lacking: list[Overload]) -> cel.Env:
    extensions = [
        ext_bindings.ExtBindings(),
        ext_encoders.ExtEncoders(),
        ext_lists.ExtLists(),
        ext_math.ExtMath(),
        ext_optional.ExtOptional(),
        ext_strings.ExtStrings(),
        extension("kubernetes", _LIBRARIES + lacking),
    ]
    by_name_only = cel.NewEnvConfigFromYaml("extensions: [{name: sets}, {name: two-var-comprehensions}]")
    return cel.NewEnv(config=by_name_only, variables=dict.fromkeys(variables, DYN), extensions=extensions)
