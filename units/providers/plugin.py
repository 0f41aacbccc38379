"""All that a package of providers needs to import. These names stay."""

from units.providers.addresses import check_host, resolve
from units.providers.driver import Setting
from units.providers.engine import Provider
from units.providers.errors import OutcomeUnknownError, ProviderError, SettingError, UnavailableError
from units.providers.identities import IdentityAttribute, IdentitySpec
from units.providers.records import Json, Query
from units.providers.resources import Checked, CheckFailure, Diff, Listed, Outcome, ResourceType
from units.providers.schema import Attribute

__all__ = [
    "Attribute",
    "CheckFailure",
    "Checked",
    "Diff",
    "IdentityAttribute",
    "IdentitySpec",
    "Json",
    "Listed",
    "Outcome",
    "OutcomeUnknownError",
    "Provider",
    "ProviderError",
    "Query",
    "ResourceType",
    "Setting",
    "SettingError",
    "UnavailableError",
    "check_host",
    "resolve",
]
