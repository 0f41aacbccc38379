"""What a plan showed, as digests, so that an apply can tell whether it still holds."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from units.providers.errors import StalePlanError
from units.providers.records import Plan, Step

MOST_NAMED = 10


@dataclass(frozen=True)
class Shown:
    steps: Mapping[str, Sequence[str]]  # by resource: the action, and a digest of the properties
    basis: str | None = None  # None if the plan recorded none
    partly_done: bool = False  # some steps may have been carried out, as by an attempt that was interrupted

    @classmethod
    def of(cls, plan: Plan) -> "Shown":
        return cls(_by_resource(plan["Steps"]), plan.get("Basis"))

    def lists(self, steps: Sequence[Step]) -> bool:
        return _by_resource(steps) == {resource: list(shown) for resource, shown in self.steps.items()}

    def require_same(self, steps: Sequence[Step], basis: str = "") -> None:
        """Raise StalePlanError unless these are the steps and the basis that were shown."""
        now = _by_resource(steps)
        moved = [self._difference(resource, now.get(resource)) for resource in {**now, **self.steps}]
        if found := [each for each in moved if each]:
            rest = f"; and {len(found) - MOST_NAMED} more" if len(found) > MOST_NAMED else ""
            raise StalePlanError("; ".join(found[:MOST_NAMED]) + rest)
        # A step that has been carried out has moved the basis itself.
        untouched = all(now.get(resource) == list(shown) for resource, shown in self.steps.items())
        if untouched and self.basis not in (None, basis):
            among = f", among {', '.join(now)}" if 0 < len(now) <= MOST_NAMED else ""
            raise StalePlanError(f"a value that the plan does not show is different{among}")

    def _difference(self, resource: str, now: list[str] | None) -> str:
        shown = self.steps.get(resource)
        if now is None:
            return "" if self.partly_done else f"{resource} no longer needs its step"
        action = now[0].lower()
        if shown is None:
            return f"it would now also {action} {resource}"
        if list(shown) == now or (self.partly_done and (shown[0], now[0]) == ("Replace", "Create")):
            return ""
        if shown[0] != now[0]:
            return f"it would now {action} {resource}, not {shown[0].lower()} it"
        return f"{resource} holds other values"


def some_names(names: Sequence[str]) -> str:
    rest = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(names[:MOST_NAMED]) + rest


def digest(value: object) -> str:
    """Of a JSON value. It is the same before and after the value is stored."""
    stored = json.loads(json.dumps(value, default=str))
    return hashlib.sha256(json.dumps(stored, sort_keys=True).encode()).hexdigest()


def _by_resource(steps: Sequence[Step]) -> dict[str, list[str]]:
    return {step["Resource"]: [step["Action"], digest(sorted(map(digest, step["Properties"])))] for step in steps}
