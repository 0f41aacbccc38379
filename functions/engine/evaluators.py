"""Compute an argument from the unit's context."""

from functions.api import FunctionContext
from functions.errors import EngineError
from functions.languages import cel
from functions.languages.template import parse_template, render_template
from functions.toolchains.table import get_toolchain
from functions.values import Value, type_name

_CEL_VARIABLES = ("functionContext",)


def check_evaluator(evaluator: str, source: Value) -> None:
    if evaluator not in ("template", "cel"):
        raise EngineError(f"unknown evaluator {evaluator[:100]!r}; use template or cel")
    if not isinstance(source, str):
        raise EngineError(f"an evaluator needs a string, not {type_name(source)}")
    if evaluator == "cel":
        cel.check(source, _CEL_VARIABLES)
    else:
        parse_template(source)


def evaluate(evaluator: str, source: Value, context: FunctionContext) -> str:
    check_evaluator(evaluator, source)
    if evaluator == "template":
        return render_template(source, context, get_toolchain(context["ToolchainType"]).normalize_name)
    [result] = cel.evaluate(source, _CEL_VARIABLES, [[context]])
    if result.fault or not isinstance(result.value, str):
        raise EngineError(result.fault or f"the expression must give a string, not {type_name(result.value)}")
    return result.value
