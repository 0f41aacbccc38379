"""The functions that mend what a check finds."""

from collections.abc import Mapping
from dataclasses import dataclass

from functions.api import FunctionInvocation
from units.models import Trigger


@dataclass(frozen=True)
class Mend:
    function_name: str
    arguments: Mapping[str, str | bool]  # The texts are suggestions, which the user may replace.
    description: str

    def invocation(self, trigger: Trigger, given: Mapping[str, str] | None = None) -> FunctionInvocation:
        """It changes only the resources that the trigger looks at."""
        values = {**self.arguments, **(given or {})}
        return {
            "FunctionName": self.function_name,
            "Arguments": [{"ParameterName": name, "Value": value} for name, value in values.items()],
            "WhereResource": trigger.where_resource,
        }


# By the name of the check.
MENDS = {
    "vet-limits": Mend(
        "set-missing-limits",
        {"cpu": "500m", "memory": "512Mi"},
        "Writes these limits where there are none. Kubernetes also takes a limit as the request, if that is missing.",
    ),
    "vet-pod-security": Mend(
        "set-pod-defaults",
        {"security-context": True},
        "Runs containers unprivileged, not as root and on a read-only file system, which the images must allow. "
        "It leaves host namespaces, ports, volumes, user IDs and added capabilities to you.",
    ),
}
