"""Text from providers and plug-ins, which no parser has checked."""


def storable_text(text: str) -> str:
    """The text with NUL and lone surrogates spelled as escapes, since PostgreSQL or UTF-8 cannot hold them."""
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")
