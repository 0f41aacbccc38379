"""Any kind of Kubernetes object, as a type of the resource engine.

An id is the object's uid. After an import it is followed, a line each, by the managers that the next update takes over.
"""

from collections.abc import Iterator, Sequence

from functions.paths import format_path
from functions.values import Place, Value, lookup, same
from units.providers.changes import property_changes
from units.providers.errors import ProviderError
from units.providers.identities import IdentityAttribute, IdentitySpec
from units.providers.kubernetes import checks, cleaning, discovery, drift, ownership, refusals, secrets
from units.providers.kubernetes.catalog import ServedKind, group_of
from units.providers.kubernetes.client import ApiError
from units.providers.kubernetes.cluster import ClusterProvider
from units.providers.kubernetes.objects import RemoteObject, wait_for
from units.providers.kubernetes.rollout import rollout
from units.providers.records import Json, Query, Rollout
from units.providers.resources import Checked, CheckFailure, Diff, Listed, Outcome, ResourceType
from units.providers.schema import Attribute

ANY_OBJECT = "Kubernetes/Object"
IDENTITY = IdentitySpec(
    {
        "group": IdentityAttribute(optional_for_import=True),
        "kind": IdentityAttribute(required_for_import=True),
        "namespace": IdentityAttribute(optional_for_import=True),
        "name": IdentityAttribute(required_for_import=True),
    }
)
LIST_CONFIG = {name: Attribute(optional=True) for name in ("namespace", "label_selector", "field_selector")}


class KubernetesObject(ResourceType[ClusterProvider]):
    identity = IDENTITY
    list_config = LIST_CONFIG
    root = ()
    takes_over = True

    def __init__(self, provider: ClusterProvider, name: str) -> None:
        super().__init__(provider)
        self.name = name

    @property
    def identity_type(self) -> str:
        return ANY_OBJECT

    def identify(self, inputs: Json) -> Json:
        return _identity(self._body(inputs))

    def check(self, inputs: Json) -> Checked:
        if faults := list(checks.text_faults(inputs)):
            return Checked(failures=[CheckFailure(format_path(place), reason) for place, reason in faults])
        body, remote = self._body(inputs), self._remote(inputs)
        if remote is None:
            if self.provider.definition_of(inputs):
                return _deferred("its CustomResourceDefinition")
            return Checked(failures=[CheckFailure("kind", f"the cluster does not serve {self.name}")])
        try:
            remote.apply(body, self.provider.manager, force=True, dry_run=True)
        except ApiError as error:
            if other := checks.awaited(error, self.provider.resources):
                return _deferred(str(other))
            if refusals.is_about_the_text(error) and self.provider.definition_changes(inputs):
                return _deferred("its CustomResourceDefinition")
            if failures := checks.dry_run_failures(error, remote, body):
                return Checked(failures=failures)
        return self._check_existing(remote, body)

    def diff(self, id_: str, olds: Json, news: Json) -> Diff:
        body, remote = self._body(news), self._remote(news)
        live = remote.get(uid_of(id_)) if remote else None
        if not (remote and live):
            return Diff(not same(olds, news))
        former, before = self._former_managers(id_, live), cleaning.settings_of(live)
        try:
            after = cleaning.settings_of(remote.apply(body, self.provider.manager, force=True, dry_run=True))
        except ApiError as error:
            if not refusals.is_about_the_text(error):
                raise
            if error.code != 422 or self.provider.definition_changes(news):
                return Diff(True)
            fixed = [failure.property for failure in refusals.failures(error, body)]
            # The server may name a field that the text spells otherwise, as clusterIPs for clusterIP.
            named = any(change.get("ForcesReplacement") for change in property_changes(self, olds, news, fixed))
            return Diff(True, fixed if named else ["*"])
        if former:  # the dry run keeps the former managers' fields, which the real update removes
            after = drift.less_dropped(after, self._body(olds), body)
        return Diff(not same(before, after), compared=(before, after))

    def create(self, inputs: Json) -> Outcome:
        remote = wait_for(lambda: self._remote(inputs), self.provider.keep_going)
        if remote is None:
            raise ProviderError(f"The cluster does not serve {self.name}.")
        return _outcome(self._apply(remote, self._body(inputs), force=self.provider.options.force_conflicts))

    def read(self, id_: str, identity: Json | None) -> Outcome | None:
        remote = self._located(identity or {})
        live = remote.get(uid_of(id_)) if remote else None
        if live and not id_:
            if self.provider.importing:
                id_ = "\n".join((live["metadata"]["uid"], *ownership.authors(live)))
                self.provider.ids[uid_of(id_)] = id_
            elif self.provider.manager not in ownership.authors(live):
                return None  # the interrupted create never reached it, so it is still someone else's
        return _outcome(live, id_) if live else None

    def update(self, id_: str, olds: Json, news: Json) -> Outcome:
        remote = wait_for(lambda: self._remote(news), self.provider.keep_going)
        if not (remote and (live := remote.get(uid_of(id_)))):
            raise ProviderError("It was deleted meanwhile. Plan again.")
        if former := self._former_managers(id_, live):
            remote.hand_over(live, former, self.provider.manager)
        body = self._body(news)
        body["metadata"]["uid"] = uid_of(id_)  # without it, an object deleted meanwhile would come back
        return _outcome(self._apply(remote, body, force=self.provider.options.force_conflicts))

    def delete(self, id_: str, props: Json) -> None:
        if remote := self._located(_identity(props)):
            remote.delete(uid_of(id_), self.provider.keep_going)

    def depends_on(self, inputs: Json, other_type: str, other_inputs: Json) -> bool:
        namespace = lookup(inputs, ("metadata", "namespace")) or self.provider.namespace
        return checks.needs(inputs, namespace, other_type, other_inputs)

    def secret_places(self, values: Json) -> Sequence[Place]:
        return secrets.secret_places(values)

    def observed(self, inputs: Json, outs: Json) -> Json:
        wanted = cleaning.settings_of(inputs)
        seen = drift.seen(wanted, secrets.as_spelled(outs, inputs))
        if same(seen, wanted):
            return inputs
        unwatched = cleaning.without(inputs["metadata"], set(wanted["metadata"]) - {"name", "namespace"})
        status = {"status": inputs["status"]} if "status" in inputs else {}
        return {**seen, **status, "apiVersion": inputs["apiVersion"], "metadata": {**unwatched, **seen["metadata"]}}

    def rollout(self, outs: Json) -> Rollout | None:
        return rollout(group_of(outs["apiVersion"]), outs) if outs else None

    def importable(self, outs: Json) -> Json:
        """Fetch the object again, because the stored outputs lack the managedFields that say who wrote what."""
        remote = self._remote(outs)
        if not (remote and (live := remote.get(outs["metadata"]["uid"]))):
            raise ProviderError("It was deleted meanwhile.")
        written: Json = cleaning.as_written(live)
        return written

    def list(self, config: Json, query: Query) -> Iterator[Listed]:
        api_version, _, name = self.name.rpartition("/")
        kind = self.provider.catalog.exact(api_version, name)
        if kind is None:
            raise ProviderError(f"The cluster does not serve {self.name}.")
        for body in discovery.objects(self.provider.client, kind, config, query):
            identity = _identity(body)
            yield Listed(identity, f"{name} {identity.get('namespace', '')}/{identity['name']}", cleaning.visible(body))

    def _check_existing(self, remote: RemoteObject, body: Json) -> Checked:
        live = remote.get()
        if live is None:
            return Checked()
        if "deletionTimestamp" in live["metadata"]:
            return Checked(failures=[CheckFailure("metadata.name", "is being deleted; apply again once it is gone")])
        id_, forced = self.provider.ids.get(live["metadata"]["uid"], ""), self.provider.options.force_conflicts
        units = [name for name in ownership.authors(live) if ownership.is_unit(name) and name != self.provider.manager]
        if units and not id_:
            reason = f"belongs to another unit ({units[0]}); destroy it there, or import it"
            return Checked(failures=[CheckFailure("metadata.name", reason)])
        warnings = [] if id_ else ["It exists already, and applying makes it this unit's."]
        try:
            remote.apply(body, self.provider.manager, force=forced, dry_run=True)
        except ApiError as error:
            if error.code == 422 and not id_:
                return Checked(failures=refusals.failures(error, body))
            if error.code not in (409, 422):
                raise
            return Checked(
                failures=refusals.conflicts(error, body, self._former_managers(id_, live)), warnings=warnings
            )
        return Checked(warnings=warnings)

    def _former_managers(self, id_: str, live: Json) -> Sequence[str]:
        """The field managers to take over from: those that an import found, and this unit under an earlier name."""
        inherited, others = id_.split("\n")[1:], set(ownership.authors(live)) - {self.provider.manager}
        return sorted(name for name in others if name in inherited or ownership.is_unit(name))

    def _apply(self, remote: RemoteObject, body: Json, *, force: bool) -> Value:
        try:
            return remote.apply(body, self.provider.manager, force=force)
        except ApiError as error:
            found = refusals.conflicts(error, body, ())
            message = "; ".join(f"{failure.property} {failure.reason}" for failure in found) or str(error)
            raise ProviderError(self.provider.scrub(message, secrets.secret_texts(body))) from None

    def _body(self, inputs: Json) -> Json:
        """What is sent: no status or bookkeeping, and a namespace exactly if the kind has one."""
        body: Json = cleaning.settings_of(secrets.as_stored(inputs))
        namespace = body["metadata"].pop("namespace", None) or self.provider.namespace
        if kind := self._kind(inputs):
            namespaced = kind.namespaced
        else:
            namespaced = lookup(self.provider.definition_of(inputs), ("spec", "scope")) != "Cluster"
        if namespaced:
            body["metadata"]["namespace"] = namespace
        return body

    def _kind(self, inputs: Json) -> ServedKind | None:
        return self.provider.catalog.exact(inputs["apiVersion"], inputs["kind"])

    def _remote(self, inputs: Json) -> RemoteObject | None:
        kind = self._kind(inputs)
        return self._remote_of(kind, inputs["metadata"]) if kind else None

    def _located(self, identity: Json) -> RemoteObject | None:
        """The object that an identity names: in this type's API version if that is still served, else in any."""
        catalog, version, group = self.provider.catalog, self.name.rpartition("/")[0], identity.get("group", "")
        kind = catalog.exact(version, identity["kind"]) if self.name != ANY_OBJECT else None
        kind = kind or catalog.any_version(group, identity["kind"])
        return self._remote_of(kind, identity) if kind else None

    def _remote_of(self, kind: ServedKind, names: Json) -> RemoteObject:
        return RemoteObject(
            self.provider.client, kind, names.get("namespace") or self.provider.namespace, names["name"]
        )


def uid_of(id_: str) -> str:
    return id_.partition("\n")[0]


def _identity(body: Json) -> Json:
    names = {key: body["metadata"].get(key) for key in ("namespace", "name")}
    return {k: v for k, v in {"group": group_of(body["apiVersion"]), "kind": body["kind"], **names}.items() if v}


def _outcome(live: Json, id_: str = "") -> Outcome:
    return Outcome(id_ or live["metadata"]["uid"], cleaning.visible(live), _identity(live))


def _deferred(awaited: str) -> Checked:
    return Checked(warnings=[f"The cluster can check it only after {awaited} is applied."])
