"""Finding a secret in any of its usual spellings, and putting a marker in its place."""

import base64
import re
from contextlib import suppress
from itertools import groupby

from functions.errors import EngineError, ParseError
from functions.toolchains.table import parse_config
from functions.values import Value

REDACTED = "hedgerowredacted"  # a plain word in every format, a DNS label, and valid base64
SHORTEST, LONGEST = 6, 16_384

# A line may be indented, folded, escaped, or carry a diff's mark.
_BREAK = r"(?:\r?\n[-+]|\s|\\+[nrt\s])"
_FIELD_NAME = re.compile(r"[A-Za-z_]+")
_CLUE_LENGTH = 12


class Secret:
    """Finds a secret in a text: verbatim, quoted or escaped, over several lines, or anywhere inside base64."""

    def __init__(self, value: str) -> None:
        value = value.strip()
        if not SHORTEST <= len(value) <= LONGEST:
            raise EngineError(f"must be from {SHORTEST} to {LONGEST:,} characters long")
        if value in REDACTED or REDACTED in value:
            raise EngineError(f"must not be part of the marker {REDACTED}, nor hold it")
        plain = [value, *_decoded(value)]
        cores = [core for text in plain for core in _base64_cores(text)]
        spellings = [*map(_spelled, plain), *(_wrapped(core) + "[A-Za-z0-9+/]{0,3}={0,2}" for core in cores)]
        self._pattern = re.compile("|".join(spellings))
        words = [max(re.findall("[A-Za-z0-9]*", text), key=len)[:64] for text in plain]
        # Base64 may be wrapped, so take two pieces: a line break can split one of them, but not both.
        pieces = [piece for core in cores for piece in _first_pieces(core)]
        self.clues = sorted({*words, *pieces})  # every text that holds the secret holds one of these

    def scrub(self, value: Value) -> Value:
        """A text or any JSON, without the secret. Keys that are plain words stay: they are the names of fields."""
        if isinstance(value, dict):
            return {k if _FIELD_NAME.fullmatch(k) else self.scrub(k): self.scrub(item) for k, item in value.items()}
        if isinstance(value, list):
            return [self.scrub(item) for item in value]
        if isinstance(value, str):
            return self._pattern.sub(REDACTED, value)
        return REDACTED if type(value) in (int, float) and self._pattern.fullmatch(str(value)) else value

    def scrub_config(self, toolchain: str, text: str) -> str:
        """A unit's text without the secret. Raises ParseError if it could not be read any more."""
        plain = self._pattern.sub(REDACTED, text)
        if plain == text or _parses(toolchain, plain) or not _parses(toolchain, text):
            return plain
        return parse_config(toolchain, self._pattern.sub(_as_string, text)).text


def _as_string(found: re.Match[str]) -> str:
    """Where a bare number stood, JSON and TOML need quotes."""
    bare = found.string[max(found.start() - 80, 0) : found.start()].rstrip(" \t")[-1:] in (*":=[,\n",)
    return f'"{REDACTED}"' if bare else REDACTED


def _parses(toolchain: str, text: str) -> bool:
    try:
        parse_config(toolchain, text)
    except ParseError:
        return False
    return True


def _decoded(value: str) -> list[str]:
    """The value may have been copied from a Secret's data, in base64."""
    with suppress(ValueError):
        text = base64.b64decode(value, validate=True).decode().strip()
        if len(text) >= SHORTEST and "".join(text.split()).isprintable():
            return [text]
    return []


def _base64_cores(text: str) -> list[str]:
    """The characters that depend on the text alone, for each of the three offsets that it can have in base64."""
    data = text.encode()
    encoded = [(shift, base64.b64encode(bytes(shift) + data).decode()) for shift in range(3)]
    return [each[(shift * 8 + 5) // 6 : (shift + len(data)) * 8 // 6] for shift, each in encoded]


def _first_pieces(core: str) -> tuple[str, str]:
    length = min(_CLUE_LENGTH, len(core) // 2)
    return core[:length], core[length : 2 * length]


def _wrapped(core: str) -> str:
    return r"(?:\r?\n[-+]?[ \t]*)?".join(map(re.escape, core))


def _spelled(text: str) -> str:
    return f"{_BREAK}+".join("".join(_run(each, len([*run])) for each, run in groupby(word)) for word in text.split())


def _run(character: str, count: int) -> str:
    """Equal characters are matched as one piece, so that the pattern has few ways to try."""
    if character.isascii() and character.isalnum():
        return character * count
    if character == "\\":
        return rf"\\{{{count},}}"
    code, units = ord(character), character.encode("utf-16-be").hex()
    escapes = [rf"\\+x{code:02x}", rf"\\+u{code:08x}", "".join(rf"\\+u{unit}" for unit in re.findall("....", units))]
    most = count * 2 if character in "'$%" else count  # as YAML and HCL escape them
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,7}}{re.escape(character)}){{{count},{most}}}"
