"""The functions that mend what a check finds."""

from collections.abc import Mapping
from dataclasses import dataclass

from functions.api import FunctionArgument, FunctionInvocation
from units.models import Trigger


@dataclass(frozen=True)
class Mend:
    function_name: str
    arguments: Mapping[str, str]  # suggestions, which the user may replace
    description: str
    takes_checks_arguments: bool = False

    def invocation(self, trigger: Trigger, given: Mapping[str, str] | None = None) -> FunctionInvocation:
        """It changes only the resources that the trigger looks at."""
        values = {**self.arguments, **(given or {})}
        named: list[FunctionArgument] = [{"ParameterName": name, "Value": value} for name, value in values.items()]
        return {
            "FunctionName": self.function_name,
            "Arguments": trigger.arguments if self.takes_checks_arguments else named,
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
        "set-pod-security",
        {},
        "Where the check objects, it takes away privileges, asks for a user other than root, sets seccomp and drops "
        "capabilities, which the images must allow. Host access, volumes, user IDs and the rest are left to you.",
        takes_checks_arguments=True,
    ),
}
