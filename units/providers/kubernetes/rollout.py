"""Whether a workload has finished rolling out, read from its status."""

from functions.values import Value, lookup
from units.providers.records import Rollout


def rollout(group: str, body: Value) -> Rollout | None:
    """None for kinds that have nothing to roll out."""
    if (group, body["kind"]) == ("batch", "Job"):
        return _job(body)
    if group != "apps" or body["kind"] not in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"):
        return None
    status = body.get("status", {})
    if status.get("observedGeneration", 0) < body["metadata"].get("generation", 1):
        return {"Status": "Progressing", "Message": "waiting for the controller to see the change"}
    progress = _condition(body, "Progressing")
    if progress.get("reason") == "ProgressDeadlineExceeded":
        return {"Status": "Failed", "Message": progress.get("message", "the progress deadline has passed")}
    if body["kind"] == "DaemonSet":
        wanted = total = status.get("desiredNumberScheduled", 0)
        updated, available = status.get("updatedNumberScheduled", 0), status.get("numberAvailable", 0)
    else:
        wanted, total = body["spec"].get("replicas", 1), status.get("replicas", 0)
        updated, available = status.get("updatedReplicas", 0), status.get("availableReplicas", 0)
    strategy = body["spec"].get("updateStrategy", {})
    replaces_pods = body["kind"] != "ReplicaSet" and strategy.get("type") != "OnDelete"
    to_update = wanted - (lookup(strategy, ("rollingUpdate", "partition")) or 0)
    if replaces_pods and updated < to_update:
        return {"Status": "Progressing", "Message": f"{updated} of {to_update} replicas are updated"}
    if total > wanted:
        return {"Status": "Progressing", "Message": f"old replicas still to stop: {total - wanted}"}
    message = f"{available} of {wanted} replicas are available"
    return {"Status": "Ready" if available >= wanted else "Progressing", "Message": message}


def _job(body: Value) -> Rollout:
    if (failed := _condition(body, "Failed")).get("status") == "True":
        return {"Status": "Failed", "Message": failed.get("message") or "the job failed"}
    if _condition(body, "Complete").get("status") == "True":
        return {"Status": "Ready", "Message": "the job is complete"}
    message = "the job is suspended" if body["spec"].get("suspend") else "the job has not finished"
    return {"Status": "Progressing", "Message": message}


def _condition(body: Value, name: str) -> Value:
    return next((found for found in lookup(body, ("status", "conditions")) or () if found["type"] == name), {})
