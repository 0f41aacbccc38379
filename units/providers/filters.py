"""ImportFilter and ImportOptions: which live resources a discovery lists."""

from collections.abc import Iterator, Sequence

from functions.errors import EngineError
from functions.languages.regexps import compile_regexp
from functions.languages.where.syntax import AllOf, Expression, Not, Term, WhereError, parse_where
from functions.model.matching import find
from functions.paths import parse_path
from functions.values import Value, as_text
from units.providers.errors import SettingError
from units.providers.records import ImportFilter, Json

_TRANSLATED = {"=": "include", "IN": "include", "!=": "exclude", "NOT IN": "exclude"}
OPERATORS = ("include", "exclude", "equals", "contains", "matches")


def translate_where(text: str) -> tuple[list[ImportFilter], Json]:
    """Raises WhereError."""
    filters: list[ImportFilter] = []
    options: Json = {}
    for term in _terms(parse_where(text)):
        if term.operator not in _TRANSLATED or term.is_length:
            raise term.error("an import allows only =, !=, IN and NOT IN")
        if term.other:
            raise term.other.error()
        if term.path.startswith("import."):
            if term.operator != "=":
                raise term.error("an import option is set with =")
            value = term.literal
            options[term.path.removeprefix("import.")] = value if isinstance(value, bool) else as_text(value)
        else:
            values = [as_text(literal) for literal in term.literals]
            filters.append({"Type": term.path, "Operator": _TRANSLATED[term.operator], "Values": values})
    return filters, options


def _terms(expression: Expression) -> Iterator[Term]:
    if isinstance(expression, Term):
        yield expression
    elif isinstance(expression, AllOf):
        for part in expression.parts:
            yield from _terms(part)
    elif isinstance(expression, Not):
        raise WhereError("an import does not allow a prefix NOT; use != or NOT IN", expression.column)
    else:
        raise WhereError("an import does not allow OR", next(_terms(expression.parts[1])).column)


def check_filters(filters: Sequence[ImportFilter]) -> None:
    for index, rule in enumerate(filters):
        if rule.get("Operator", "include") not in OPERATORS:
            raise SettingError(f"Filters.{index}.Operator", f"must be one of {', '.join(OPERATORS)}")
        try:
            parse_path(rule.get("Type") or "resource_type")
            for value in rule.get("Values", ()) if rule.get("Operator") == "matches" else ():
                compile_regexp(value)
        except EngineError as error:
            raise SettingError(f"Filters.{index}", str(error)) from None


def passes(filters: Sequence[ImportFilter], subject: Value) -> bool:
    return all(_holds(rule, subject) for rule in filters)


def _holds(rule: ImportFilter, subject: Value) -> bool:
    operator, values = rule.get("Operator", "include"), rule.get("Values", [])
    texts = [as_text(found.value) for found in find(subject, parse_path(rule.get("Type") or "resource_type"))]
    if operator == "contains":
        return any(value in text for text in texts for value in values)
    if operator == "matches":
        return any(compile_regexp(value).search(text) for text in texts for value in values)
    return any(text in values for text in texts) != (operator == "exclude")
