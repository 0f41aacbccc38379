"""Checks on users' input. Each returns the value to store, or raises Invalid naming the field."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from functions.errors import EngineError, ParseError
from functions.model.config import Config
from functions.text.encoding import codec_name
from functions.toolchains.table import get_toolchain, parse_config
from units.common.errors import Invalid
from units.models import Role, Space, Target, Unit
from units.models.base import NAME_LENGTH, SLUG_LENGTH
from units.providers.errors import ProviderError, SettingError
from units.providers.registry import get_driver

NOTE_LENGTH = 10_000
MAP_ENTRIES = 100

_SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_CONTROL = re.compile("[\0-\x1f\x7f]")


def note(value: object, field: str, limit: int = NOTE_LENGTH) -> str:
    """Free text that may span lines."""
    if not isinstance(value, str):
        raise Invalid(f"{field} must be text.", field=field)
    if len(value) > limit:
        raise Invalid(f"{field} is limited to {limit:,} characters.", field=field)
    if found := _UNSTORABLE.search(value):
        raise Invalid(f"{field} cannot hold the character U+{ord(found[0]):04X}.", field=field)
    return value


def comment(text: str, if_empty: str = "A comment cannot be empty.") -> str:
    if not note(text, "Comment").strip():
        raise Invalid(if_empty, field="Comment")
    return text


def line(value: object, field: str, limit: int = NAME_LENGTH) -> str:
    """A single line of free text."""
    text = note(value, field, limit)
    if _CONTROL.search(text):
        raise Invalid(f"{field} must be one line, without control characters.", field=field)
    return text


def slug(value: object, field: str = "Slug") -> str:
    text = note(value, field, SLUG_LENGTH)
    if not _SLUG.fullmatch(text):
        raise Invalid(
            f"{field} must start with a letter or digit, and hold only letters, digits, '-', '_' and '.'.", field=field
        )
    return text


def labels(value: object, field: str = "Labels") -> dict[str, str]:
    return {key: line(item, field) for key, item in _entries(value, field)}


def annotations(value: object) -> dict[str, str]:
    return {key: note(item, "Annotations") for key, item in _entries(value, "Annotations")}


def _entries(value: object, field: str) -> list[tuple[str, object]]:
    if not isinstance(value, Mapping) or not all(isinstance(item, str) for item in value.values()):
        raise Invalid(f"{field} must map names to text.", field=field)
    if len(value) > MAP_ENTRIES:
        raise Invalid(f"{field} is limited to {MAP_ENTRIES} entries.", field=field)
    entries = [(line(key, field), item) for key, item in value.items()]
    if not all(key.strip() for key, _ in entries):
        raise Invalid(f"{field} cannot have an empty name.", field=field)
    return entries


def count(value: object, field: str, limit: int) -> int:
    if isinstance(value, bool) or not isinstance(value, int) or not 0 <= value <= limit:
        raise Invalid(f"{field} must be a whole number from 0 to {limit:,}.", field=field)
    return value


def role(value: object, allowed: Sequence[Role]) -> Role:
    if value not in allowed:
        raise Invalid(f"Role must be one of: {', '.join(allowed)}.", field="Role")
    return Role(str(value))


def toolchain(name: str) -> str:
    try:
        return get_toolchain(name).name
    except EngineError as error:
        raise Invalid(str(error), field="ToolchainType") from error


def encoding(name: str) -> str:
    try:
        return codec_name(name)
    except EngineError as error:
        raise Invalid(str(error), field="encoding") from error


def config(toolchain_name: str, text: str) -> Config:
    """The text, parsed."""
    with readable_data():
        return parse_config(toolchain(toolchain_name), text)


@contextmanager
def readable_data() -> Iterator[None]:
    """Blame a ParseError on the field Data."""
    try:
        yield
    except ParseError as error:
        raise Invalid(str(error), field="Data", line=error.line, column=error.column) from error


def target_for(unit: Unit, slug: str) -> Target:
    """The target of that name in the unit's space, if it takes the unit's toolchain."""
    target = unit.space.targets.filter(slug=line(slug, "Target")).first()
    if target is None:
        raise Invalid(f"Space {unit.space.slug} has no target named {slug}.", field="Target")
    with provider_refusals("Target"):
        toolchains = _toolchains(target)
    if toolchains and unit.toolchain not in toolchains:
        raise Invalid(f"Target {slug} takes {', '.join(toolchains)}, not {unit.toolchain}.", field="Target")
    return target


def default_target_for(space: Space, toolchain_name: str) -> Target | None:
    """Where a new unit goes unless told otherwise: the space's default target, if that takes its toolchain."""
    target = space.default_target
    with suppress(ProviderError):  # its provider may no longer be installed
        if target and toolchain_name in (_toolchains(target) or [toolchain_name]):
            return target
    return None


def _toolchains(target: Target) -> tuple[str, ...]:
    return get_driver(target.provider).for_config(target.config).toolchains


@contextmanager
def provider_refusals(field: str) -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise Invalid(str(error), field=error.field) from None
    except ProviderError as error:
        raise Invalid(str(error), field=field) from None
