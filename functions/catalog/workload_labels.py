"""Functions on the labels of pods together with the selectors that find those pods."""

from collections.abc import Iterator
from typing import Annotated

from functions.api import AttributeValue
from functions.catalog.common import DNS_LABEL, builtin
from functions.engine.parameters import Param
from functions.formats.yaml.dump import to_yaml
from functions.model.attributes import Attribute
from functions.model.draft import DraftResource, Unit
from functions.toolchains.kubernetes.pods import fixed_pod, is_whole, pod_places
from functions.toolchains.kubernetes.types import APPS, SERVICE, TOOLCHAIN, versionless
from functions.values import Place

_MATCH_LABELS = ("spec", "selector", "matchLabels")
# Only selectors of a resource's own pods. Those of peers and of affinities mean other workloads.
_SELECTORS: dict[tuple[str, str], Place] = {
    versionless(resource_type): place
    for resource_type, place in {
        **dict.fromkeys((*APPS, "batch/v1/Job", "argoproj.io/v1alpha1/Rollout"), _MATCH_LABELS),
        **dict.fromkeys(("policy/v1/PodDisruptionBudget", "monitoring.coreos.com/v1/PodMonitor"), _MATCH_LABELS),
        **dict.fromkeys((SERVICE, "v1/ReplicationController"), ("spec", "selector")),
        "batch/v1/CronJob": ("spec", "jobTemplate", *_MATCH_LABELS),
        "networking.k8s.io/v1/NetworkPolicy": ("spec", "podSelector", "matchLabels"),
    }.items()
}
_NEED_A_SELECTOR = frozenset(map(versionless, APPS))
_NAME = "[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"


def _label_places(resource: DraftResource) -> Iterator[Place]:
    for pod in pod_places(resource):
        if fixed_pod(resource.type) or (pod[-2:] == ("template", "spec") and is_whole(resource, pod)):
            yield (*pod[:-1], "metadata", "labels")


def _selector_places(resource: DraftResource) -> Iterator[Place]:
    """An empty selector means all pods, or none, or that the cluster makes one. A label would change that meaning."""
    kind = versionless(resource.type)
    if (place := _SELECTORS.get(kind)) and (
        resource.get(place) or (kind in _NEED_A_SELECTOR and pod_places(resource) and not resource.get(place[:-1]))
    ):
        yield place


@builtin(TOOLCHAIN)
def get_workload_labels(unit: Unit) -> list[AttributeValue]:
    """Read the labels of pods and pod templates, and the selectors of those pods, each map as YAML."""
    return [
        {
            **Attribute(resource, place).report(),
            "AttributeName": "workload-labels",
            "DataType": "YAML",
            "Value": to_yaml(labels),
        }
        for resource in unit.resources
        for place in (*_label_places(resource), *_selector_places(resource))
        if (labels := resource.get(place)) is not None
    ]


@builtin(TOOLCHAIN)
def set_workload_labels(
    unit: Unit,
    *label_key_value: Annotated[
        str,
        Param(
            "key=value sets a label, and key= removes it",
            example="app.kubernetes.io/name=shop",
            regexp=rf"^(?:{DNS_LABEL}(?:\.{DNS_LABEL})*/)?{_NAME}=(?:{_NAME})?$",
        ),
    ],
) -> None:
    """Set labels on pods and pod templates, and in the selectors of workloads, Services, budgets and network policies.

    A selector that names no labels is left so. A live workload's selector cannot change in place: see vet-immutable.
    """
    labels = dict(pair.split("=") for pair in label_key_value)
    for resource in unit.resources:
        selectors = [*_selector_places(resource)]
        for place in (*_label_places(resource), *selectors):
            resource.visited, had_labels = True, bool(resource.get(place))
            for key, value in labels.items():
                if value:
                    Attribute(resource, (*place, key)).write(value)
                else:
                    resource.delete((*place, key))
            if place in selectors and had_labels and not resource.get(place):
                unit.warn(str(resource.error(place, "no label is left, so it no longer picks out these pods")))
