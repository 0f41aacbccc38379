"""Users' regular expressions. RE2 runs them in linear time, whatever they are."""

from typing import Any

import re2

from functions.errors import EngineError
from functions.limits import check_expression


def compile_regexp(source: str, *, ignore_case: bool = False) -> Any:
    check_expression(source)
    options = re2.Options()
    options.log_errors = False
    options.case_sensitive = not ignore_case
    try:
        return re2.compile(source, options)
    except re2.error as error:
        reason = error.args[0].decode(errors="replace") if isinstance(error.args[0], bytes) else error.args[0]
        raise EngineError(f"the regular expression is not valid: {reason[:200]}") from None
