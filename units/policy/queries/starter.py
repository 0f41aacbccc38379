"""The starter set: triggers that most Kubernetes fleets want, and what an admin can choose about them."""

from dataclasses import dataclass
from typing import NamedTuple, TypedDict

from functions.api import FunctionArgument
from functions.toolchains.kubernetes.types import TOOLCHAIN
from units.common.errors import Invalid
from units.models import Actor, Organization, Space, Trigger, TriggerEvent
from units.policy.queries.triggers import list_triggers

POD_SECURITY = "pod-security"
POD_SECURITY_LEVELS = ("baseline", "restricted")


@dataclass(frozen=True)
class Policy:
    name: str
    function_name: str
    description: str

    @property
    def slug(self) -> str:
        """Its trigger's."""
        return f"starter-{self.name}"


POLICIES = (
    Policy("schemas", "vet-schemas", "Resources match their Kubernetes schemas."),
    Policy(POD_SECURITY, "vet-pod-security", "Pods meet a Pod Security Standard."),
    Policy("limits", "vet-limits", "Containers have CPU and memory limits."),
    Policy("no-latest", "vet-image-tags", "Images have a digest, or a tag other than latest."),
    Policy("no-placeholders", "vet-placeholders", "No placeholder is left."),
    Policy("no-plain-secrets", "vet-no-plain-secrets", "Secrets hold no unencrypted values."),
)


class StarterChoice(TypedDict):
    """Under its REST names, since a preview stores it as its parameters."""

    Policies: list[str]
    PodSecurity: str
    SpaceLabels: dict[str, str]
    Warn: bool


USUAL_CHOICE = StarterChoice(
    Policies=[each.name for each in POLICIES], PodSecurity=POD_SECURITY_LEVELS[0], SpaceLabels={}, Warn=False
)


class Offer(NamedTuple):
    policy: Policy
    trigger: Trigger | None


def offers(*, actor: Actor, organization: Organization, space: Space | None) -> list[Offer]:
    """Each policy, with the trigger that it has become in this space, or else in the organization."""
    stored = {each.slug: each for each in list_triggers(actor=actor, organization=organization, space=space)}
    return [Offer(policy, stored.get(policy.slug)) for policy in POLICIES]


def starter_triggers(choice: StarterChoice, organization: Organization, space: Space | None) -> list[Trigger]:
    """The unsaved triggers that the choice stands for. Previewing runs these, and turning on stores them."""
    names = USUAL_CHOICE["Policies"]
    if not choice["Policies"] or not set(choice["Policies"]) <= set(names):
        raise Invalid(f"Choose one or more of: {', '.join(names)}.", field="Policies")
    if choice["PodSecurity"] not in POD_SECURITY_LEVELS:
        raise Invalid(f"PodSecurity must be one of: {', '.join(POD_SECURITY_LEVELS)}.", field="PodSecurity")
    level: FunctionArgument = {"Value": choice["PodSecurity"]}
    return [
        Trigger(
            organization=organization,
            space=space,
            slug=policy.slug,
            description=policy.description,
            event=TriggerEvent.MUTATION.value,
            toolchain=TOOLCHAIN,
            function_name=policy.function_name,
            arguments=[level] if policy.name == POD_SECURITY else [],
            space_labels=choice["SpaceLabels"],
            warn=choice["Warn"],
        )
        for policy in POLICIES
        if policy.name in choice["Policies"]
    ]
