"""From a stored target to its driver."""

import logging
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import partial

from functions.formats.text import TOOLCHAIN as TEXT
from functions.model.config import LazyConfig
from functions.text.encoding import content_hash, written_encoding
from functions.text.file_names import safe_path
from functions.text.storable import storable_text
from functions.toolchains.table import get_toolchain, parse_config
from units.common.sealing import unseal
from units.delivery.ledgers import StoredLedger
from units.delivery.queries.repositories import FOREIGN, local_repository, may_use
from units.models import Revision, SourceFile, Target, Unit, UnitState
from units.providers.driver import Desired, Driver
from units.providers.errors import ProviderError
from units.providers.git.driver import GitDriver
from units.providers.git.files import ROOT, below
from units.providers.git.location import plain_address
from units.providers.registry import get_driver, provider_names
from units.store.files.names import PATH_ANNOTATION, is_executable, usable_path

logger = logging.getLogger(__name__)


def installed_drivers() -> list[type[Driver]]:
    """A package that fails to load does not hide the others."""
    drivers = []
    for name in provider_names():
        try:
            drivers.append(get_driver(name))
        except ProviderError:
            logger.exception("The provider %s cannot be loaded.", name)
    return drivers


def driver_of(target: Target | None) -> type[Driver] | None:
    """None if its package is not installed, which opening it reports."""
    try:
        return get_driver(target.provider).for_config(target.config) if target else None
    except ProviderError:
        return None


def takes_many(target: Target | None) -> bool:
    driver = driver_of(target)
    return driver is not None and driver.takes_many


def keeps_ledger(target: Target) -> bool:
    driver = driver_of(target)
    return driver is not None and driver.keeps_ledger


def shares_state(target: Target | None) -> bool:
    driver = driver_of(target)
    return driver is not None and driver.shares_state


def enabled_driver(provider: str) -> type[Driver]:
    driver = get_driver(provider)
    if reason := driver.disabled_reason():
        raise ProviderError(reason)
    return driver


@contextmanager
def open_driver(target: Target) -> Iterator[Driver]:
    """Raises WrongKey, or a ProviderError whose message holds none of the target's credentials."""
    if (path := local_repository(target)) and not may_use(target.space.organization_id, path):
        raise ProviderError(FOREIGN)
    kind = enabled_driver(target.provider).for_config(target.config)
    with closing(kind(target.config, unseal(target.sealed_credentials))) as driver:
        if driver.keeps_ledger:
            driver.ledger = StoredLedger(target)
        try:
            yield driver
        except ProviderError as error:
            error.args = (driver.scrub(str(error)),)
            raise


def desired(revision: Revision, *, lazy: bool = False) -> Desired:
    """`lazy` leaves the text unparsed, since thousands of parses at once would fill a worker's memory."""
    author = revision.author.username if revision.author else ""
    wanted = desired_text(revision.unit, revision.text, revision.encoding, lazy=lazy)
    return replace(wanted, revision=revision.number, author=author, description=revision.description)


def last_applied(stored: UnitState, *, lazy: bool = False) -> Desired:
    """The revision that the unit last put on its target, even if only in part."""
    return desired(stored.unit.revisions.get(number=stored.attempted_number), lazy=lazy)


def desired_text(unit: Unit, text: str, encoding: str, *, lazy: bool = False) -> Desired:
    return Desired(
        config=LazyConfig(get_toolchain(unit.toolchain), text) if lazy else parse_config(unit.toolchain, text),
        space=unit.space.slug,
        unit=unit.slug,
        path=driver_path(unit, unit.annotations.get(PATH_ANNOTATION, "")),
        encoding=written_encoding(text, encoding),
        executable=is_executable(unit),
        has_had=partial(_has_had, unit),
        is_synced_from=partial(_is_synced_from, unit),
    )


def driver_path(unit: Unit, annotation: str) -> str:
    """`Desired.path`. A driver that keeps paths gets a bad one too, to refuse it and not put the file elsewhere."""
    driver = driver_of(unit.target)
    if driver and unit.target and driver.keeps_paths(unit.target.config):
        return safe_path(annotation) or annotation
    return (usable_path(annotation) or "") if unit.toolchain == TEXT else ""


def _has_had(unit: Unit, text: str) -> bool:
    """Revisions before the live one do not count: whoever went back to one in the repository meant to."""
    if storable_text(text) != text:
        return False
    revisions = Revision.objects.filter(unit=unit.pk, number__gte=unit.live_revision_number)
    alike = revisions.filter(content_hash=content_hash(text)).only("text").iterator(1)
    if any(each.is_sound() and each.text == text for each in alike):
        return True
    return SourceFile.objects.filter(unit=unit.pk, text=text).exists()


def _is_synced_from(unit: Unit, path: str) -> bool:
    if unit.target is None or unit.target.provider != GitDriver.name:
        return False
    config = unit.target.config
    kept = SourceFile.objects.filter(unit=unit.pk, removed=False, source__kind="Git", source__branch=config["Branch"])
    return any(
        plain_address(source["URL"]) == plain_address(config["URL"]) and below(source.get("Path") or ROOT, own) == path
        for own, source in kept.values_list("path", "source__config")
    )
