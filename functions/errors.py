"""Errors whose messages are written for the person who supplied the input."""


class EngineError(Exception):
    """Something is wrong with a text, a path, an argument or an edit."""


class ParseError(EngineError):
    """Text that cannot be read. Lines and columns count from 1."""

    def __init__(self, reason: str, line: int | None = None, column: int | None = None) -> None:
        super().__init__(reason, line, column)
        self.reason, self.line, self.column = reason, line, column

    @classmethod
    def at(cls, reason: str, text: str, offset: int) -> "ParseError":
        line_break = "\n" if "\n" in text else "\r"
        return cls(reason, text.count(line_break, 0, offset) + 1, offset - text.rfind(line_break, 0, offset))

    def __str__(self) -> str:
        if self.line is None:
            return self.reason
        column = "" if self.column is None else f", column {self.column}"
        return f"line {self.line}{column}: {self.reason}"


class InvocationError(EngineError):
    """An invocation that cannot run, or that failed. Positions count from 0."""

    def __init__(self, position: int, function_name: str, reason: str) -> None:
        super().__init__(position, function_name, reason)
        self.position, self.function_name, self.reason = position, function_name, reason

    def __str__(self) -> str:
        return f"invocation {self.position} ({self.function_name}): {self.reason}"
