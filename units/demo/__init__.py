"""A small sample fleet: one shop in three environments, with a release on its way to prod."""

import secrets
from importlib.resources import files
from string import Template

from django.db import transaction

from units.models import Organization, Role, Space, Unit, User
from units.services.approvals import approve
from units.services.members import bootstrap_user
from units.services.organizations import update_organization
from units.services.revisions import save_text
from units.services.spaces import create_space
from units.services.units import NewUnit, create_units

ORGANIZATION = "demo"
ADMIN = "demo-admin"
APPROVER = "demo-approver"

TOOLCHAINS = {"yaml": "Kubernetes/YAML", "toml": "AppConfig/TOML"}
OLD_RELEASE, NEW_RELEASE = "storefront:1.4.2", "storefront:1.5.0"

UNITS = {
    "namespace.yaml": {"team": "platform", "tier": "base"},
    "storefront.yaml": {"team": "web", "tier": "frontend"},
    "orders.yaml": {"team": "checkout", "tier": "backend"},
    "orders-settings.toml": {"team": "checkout", "tier": "backend"},
    "cache.yaml": {"team": "platform", "tier": "data"},
    "sales-report.yaml": {"team": "checkout", "tier": "batch"},
}
ENVIRONMENTS = {
    "dev": {"replicas": "1", "log_level": "debug", "host": "dev.shop.example.com", "cpu_quota": "4"},
    "staging": {"replicas": "2", "log_level": "info", "host": "staging.shop.example.com", "cpu_quota": "8"},
    "prod": {"replicas": "4", "log_level": "warning", "host": "shop.example.com", "cpu_quota": "32"},
}
NEEDS_APPROVAL = {"prod"}


@transaction.atomic
def load_demo() -> dict[str, str]:
    """Load the fleet and return its accounts' passwords. Does nothing, and returns none, if its names are taken."""
    roles = {ADMIN: Role.ADMIN, APPROVER: Role.APPROVER}
    if Organization.objects.filter(slug=ORGANIZATION).exists() or User.objects.filter(username__in=roles).exists():
        return {}
    passwords = {username: "-".join(secrets.token_hex(3) for _ in range(3)) for username in roles}
    admin, approver = (
        bootstrap_user(username=username, org_slug=ORGANIZATION, role=role, password=passwords[username])
        for username, role in roles.items()
    )
    organization = Organization.objects.get(slug=ORGANIZATION)
    update_organization(actor=admin, organization=organization, display_name="Demo shop")
    for environment in ENVIRONMENTS:
        space = create_space(
            actor=admin,
            organization=organization,
            slug=environment,
            labels={"env": environment},
            required_approvals=int(environment in NEEDS_APPROVAL),
        )
        units = _create_units(admin, space)
        if space.required_approvals:
            for unit in units.values():
                approve(actor=approver, revision=unit.head, comment="Matches what runs today.")
        _release(admin, units["storefront"])
    return passwords


def _create_units(author: User, space: Space) -> dict[str, Unit]:
    new = []
    for name, labels in UNITS.items():
        slug, extension = name.split(".")
        text = _manifest(name, space.slug)
        new.append(NewUnit(slug=slug, toolchain=TOOLCHAINS[extension], text=text, labels=labels, description="Import"))
    return {unit.slug: unit for unit in create_units(actor=author, space=space, new=new)}


def _manifest(name: str, environment: str) -> str:
    template = Template((files(__name__) / "manifests" / name).read_text(encoding="utf-8"))
    return template.substitute(ENVIRONMENTS[environment], env=environment)


def _release(author: User, storefront: Unit) -> None:
    text = storefront.head.text.replace(OLD_RELEASE, NEW_RELEASE)
    description = "Release storefront 1.5.0, with saved baskets"
    save_text(actor=author, unit=storefront, text=text, base_number=storefront.head_number, description=description)
