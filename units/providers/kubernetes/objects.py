"""One object of a cluster: reading, applying and deleting it."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from functions.values import Value
from units.providers.errors import OutcomeUnknownError
from units.providers.kubernetes import ownership
from units.providers.kubernetes.catalog import ServedKind
from units.providers.kubernetes.client import ApiError, Client
from units.providers.records import Json

WAIT_SECONDS = 120


def wait_for(probe: Callable[[], Value], check: Callable[[], None]) -> Value:
    """Poll until the probe gives a true value or time runs out, and return its last value. `check` may raise."""
    deadline, pause = time.monotonic() + WAIT_SECONDS, 0.05
    while not (answer := probe()) and time.monotonic() < deadline:
        time.sleep(pause)
        pause = min(pause * 1.5, 1)
        check()
    return answer


@dataclass(frozen=True)
class RemoteObject:
    client: Client
    kind: ServedKind
    namespace: str
    name: str

    @property
    def path(self) -> str:
        return self.kind.path(self.namespace, self.name)

    def get(self, uid: str = "") -> Value:
        """The live object. None if it is gone, or if `uid` is given and another object now has its name."""
        body = self.client.find(self.path)
        return body if body and uid in ("", body["metadata"].get("uid")) else None

    def apply(self, body: Json, manager: str, *, force: bool, dry_run: bool = False) -> Value:
        params = {"fieldManager": manager, "force": str(force).lower(), "fieldValidation": "Strict"}
        if dry_run:
            params["dryRun"] = "All"
        return self.client.request("PATCH", self.path, body, "apply-patch+yaml", **params)

    def refusal_as_new(self, body: Json) -> ApiError | None:
        """Why the body could not be created even if the present object were gone."""
        try:
            self.client.request("POST", self.kind.path(self.namespace), body, dryRun="All")
        except ApiError as error:
            # A fixed port or address is still held by the object that would go.
            held = error.causes and all("already allocated" in cause.get("message", "") for cause in error.causes)
            return None if error.code == 409 or held else error
        return None

    def hand_over(self, live: Json, managers: Sequence[str], heir: str) -> None:
        fields = ownership.handed_over(live, managers, heir)
        patch = {"metadata": {"resourceVersion": live["metadata"]["resourceVersion"], "managedFields": fields}}
        self.client.request("PATCH", self.path, patch, "merge-patch+json", fieldManager=heir)

    def delete(self, uid: str, check: Callable[[], None]) -> None:
        """Returns once it is gone, so that its name is free."""
        try:
            self.client.request("DELETE", self.path, {"preconditions": {"uid": uid}, "propagationPolicy": "Background"})
        except ApiError as error:
            if error.code not in (404, 409):
                raise
        if not wait_for(lambda: not self.get(uid), check) and (live := self.get(uid)):
            holders = ", ".join(live["metadata"].get("finalizers", ())) or "its contents"
            raise OutcomeUnknownError(f"It is still being deleted after {WAIT_SECONDS} s, held up by {holders}.")
