"""Functions on the host names of Ingress rules and of Services' external-dns annotation."""

from typing import Annotated

from functions.api import AttributeValue
from functions.catalog.common import DNS_LABEL, builtin
from functions.engine.parameters import Param
from functions.model.attributes import read_group, write_group
from functions.model.draft import Unit
from functions.toolchains.kubernetes.types import TOOLCHAIN

_DOMAIN = rf"{DNS_LABEL}(?:\.{DNS_LABEL}){{0,9}}"

Hostname = Annotated[str, Param("The whole host name", example="shop.example.com", regexp=rf"^{DNS_LABEL}\.{_DOMAIN}$")]
Subdomain = Annotated[str, Param("The first label", example="shop", regexp=f"^{DNS_LABEL}$")]
Domain = Annotated[str, Param("All that follows the first dot", example="example.com", regexp=f"^{_DOMAIN}$")]


@builtin(TOOLCHAIN, group="hostname")
def get_hostname(unit: Unit) -> list[AttributeValue]:
    """Read the host of each Ingress rule, and each Service's external-dns host name."""
    return read_group(unit, "hostname")


@builtin(TOOLCHAIN, group="hostname")
def set_hostname(unit: Unit, hostname: Hostname) -> None:
    """Set the host of each Ingress rule, and each Service's external-dns host name."""
    write_group(unit, "hostname", value=hostname)


@builtin(TOOLCHAIN, group="subdomain")
def get_hostname_subdomain(unit: Unit) -> list[AttributeValue]:
    """Read the first label of each host name."""
    return read_group(unit, "subdomain")


@builtin(TOOLCHAIN, group="subdomain")
def set_hostname_subdomain(unit: Unit, subdomain: Subdomain) -> None:
    """Set the first label of each host name, and keep its domain."""
    write_group(unit, "subdomain", value=subdomain)


@builtin(TOOLCHAIN, group="domain")
def get_hostname_domain(unit: Unit) -> list[AttributeValue]:
    """Read all that follows the first dot of each host name."""
    return read_group(unit, "domain")


@builtin(TOOLCHAIN, group="domain")
def set_hostname_domain(unit: Unit, domain: Domain) -> None:
    """Set the domain of each host name, and keep its first label."""
    write_group(unit, "domain", value=domain)
