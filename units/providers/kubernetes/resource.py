"""Any kind of Kubernetes object, as a type of the resource engine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

from functions.paths import format_path
from functions.values import Place, Value, lookup, same
from units.providers.changes import property_changes
from units.providers.errors import ProviderError
from units.providers.kubernetes import (
    checks,
    claims,
    cleaning,
    computed,
    discovery,
    drift,
    holders,
    ownership,
    refusals,
    replacement,
    secrets,
)
from units.providers.kubernetes.catalog import ServedKind, group_of
from units.providers.kubernetes.client import ApiError
from units.providers.kubernetes.cluster import ClusterProvider
from units.providers.kubernetes.naming import ANY_OBJECT, IDENTITY, identity_values, uid_of
from units.providers.kubernetes.objects import RemoteObject, retrying, wait_for
from units.providers.kubernetes.rollout import rollout
from units.providers.kubernetes.update import Update
from units.providers.records import Json, Query, Rollout
from units.providers.resources import Checked, CheckFailure, Contents, Diff, Listed, Outcome, ResourceType, without
from units.providers.schema import Attribute

LIST_CONFIG = {name: Attribute(optional=True) for name in ("namespace", "label_selector", "field_selector")}


class KubernetesObject(ResourceType[ClusterProvider]):
    identity = IDENTITY
    list_config = LIST_CONFIG
    root = ()
    takes_over = True

    def __init__(self, provider: ClusterProvider, name: str) -> None:
        super().__init__(provider)
        self.name = name
        self.guarded = name in replacement.GUARDED
        self._warnings: list[str] = []

    @property
    def identity_type(self) -> str:
        return ANY_OBJECT

    def identify(self, inputs: Json) -> Json:
        return identity_values(self._body(inputs))

    def check(self, inputs: Json) -> Checked:
        if faults := list(checks.text_faults(inputs)):
            return Checked(failures=[CheckFailure(format_path(place), reason) for place, reason in faults])
        body, remote = self._body(inputs), self._remote(inputs)
        if remote is None:
            if self.provider.definition_of(inputs):
                return _deferred("its CustomResourceDefinition")
            return Checked(failures=[CheckFailure("kind", f"the cluster does not serve {self.name}")])
        live = remote.get()
        try:
            if live:
                return self._check_existing(remote, live, body)
            remote.apply(body, self.provider.manager, force=True, dry_run=True)
        except ApiError as error:
            if not refusals.is_about_the_text(error):
                raise
            if other := checks.awaited(error, self.provider.expected):
                return _deferred(str(other))
            if self.provider.definition_changes(inputs):
                return _deferred("its CustomResourceDefinition")
            ours = live and live["metadata"]["uid"] in self.provider.ids
            if not (ours and replacement.causes(self._update(remote, live, body), error)):
                return Checked(failures=refusals.failures(error, body))
            if denial := replacement.hidden_denial(self._update(remote, live, body)):
                return Checked(failures=refusals.failures(denial, body))
        return Checked()

    def diff(self, id_: str, olds: Json, news: Json) -> Diff:
        body, remote = self._body(news), self._remote(news)
        live = remote.get(uid_of(id_)) if remote else None
        if not (remote and live):
            return Diff(not same(olds, news))
        update = self._update(remote, live, body)
        try:
            before, after = cleaning.settings_of(live), cleaning.settings_of(update.preview())
        except ApiError as error:
            if not refusals.is_about_the_text(error):
                raise
            if checks.awaited(error, self.provider.expected) or self.provider.definition_changes(news):
                return Diff(True)
            if not (causes := replacement.causes(update, error)):
                raise
            fixed = [cause.property for cause in causes]
            # The server may name a field that the text spells otherwise, as clusterIPs for clusterIP.
            named = any(change.get("ForcesReplacement") for change in property_changes(self, olds, news, fixed))
            words = "; ".join(f"{cause.property}: {cause.reason.rstrip('.')}" for cause in causes)
            return Diff(True, fixed if named else ["*"], reason=f"The cluster refuses to update it: {words}.")
        unknown = computed.made_up(self.name, body, before, after)
        compared = before, without(after, unknown)
        return Diff(not same(before, after), compared=compared, unknown=[*map(format_path, unknown)])

    def check_replacement(self, id_: str, props: Json, news: Json, *, final: bool) -> Sequence[CheckFailure]:
        body, old, new = self._body(news), self._located(identity_values(props)), self._remote(news)
        try:
            if old and (live := old.get(uid_of(id_))):
                old.try_delete()
                if finalizers := ", ".join(live["metadata"].get("finalizers", ())):
                    self._warnings.append(f"It can be made again only once these finalizers let it go: {finalizers}.")
                if new and not self.provider.definition_changes(news):
                    return replacement.prove_create(new, live, body, self.provider.manager)
        except ApiError as error:
            if not refusals.is_about_the_text(error):
                raise
            if not final and (other := checks.awaited(error, self.provider.expected)):
                self._warnings += _deferred(str(other)).warnings
                return ()
            return replacement.refused(error, body)
        return ()

    def take_warnings(self) -> Sequence[str]:
        taken = self._warnings.copy()
        self._warnings.clear()
        return taken

    def known_after_create(self, inputs: Json) -> Sequence[str]:
        return [*computed.unknown_before_create(self.name, inputs)]

    def occupant(self, inputs: Json) -> Outcome | None:
        remote = self._remote(inputs)
        return _outcome(live) if remote and (live := remote.get()) else None

    def create(self, inputs: Json) -> Outcome:
        remote = wait_for(lambda: self._remote(inputs), self.provider.keep_going)
        if remote is None:
            raise ProviderError(f"The cluster does not serve {self.name}.")
        body = self._body(inputs)
        if live := remote.get():
            return self.update(live["metadata"]["uid"], {}, inputs)
        with self._scrubbing(body):
            return _outcome(remote.apply(body, self.provider.manager, force=self.provider.options.force_conflicts))

    def read(self, id_: str, identity: Json | None) -> Outcome | None:
        remote = self._located(identity or {})
        live = remote.get(uid_of(id_)) if remote else None
        if live and not id_:
            if self.provider.importing:
                id_ = "\n".join((live["metadata"]["uid"], *cleaning.writers(live)))
                self.provider.ids[uid_of(id_)] = id_
            elif self.provider.manager not in ownership.authors(live):
                return None  # the interrupted create never reached it, so it is still someone else's
        return _outcome(live, id_) if live else None

    def update(self, id_: str, olds: Json, news: Json) -> Outcome:
        remote = wait_for(lambda: self._remote(news), self.provider.keep_going)
        body = self._body(news)

        def attempt() -> Value:
            if not (remote and (live := remote.get(uid_of(id_)))):
                raise ProviderError("It was deleted meanwhile. Plan again.")
            return self._update(remote, live, body).carry_out()

        with self._scrubbing(body):
            return _outcome(retrying(attempt))

    def delete(self, id_: str, props: Json) -> None:
        if remote := self._located(identity_values(props)):
            remote.delete(uid_of(id_), self.provider.keep_going)

    def let_go(self, id_: str, props: Json) -> None:
        """Take the unit's name off the object, or any other unit would be told that it is still this one's."""
        remote, manager = self._located(identity_values(props)), self.provider.manager

        def attempt() -> None:
            if remote and (live := remote.get(uid_of(id_))) and manager in ownership.authors(live):
                remote.set_owners(live, ownership.handed_over(live, [manager], ownership.LET_GO), manager)

        with suppress(ApiError):  # a policy that locks the object must not tie the unit to it
            retrying(attempt)

    def takes_along(self, outs: Json, other: Json) -> bool:
        return holders.contains(outs, other)

    def lost_with(self, outs: Json) -> Contents:
        return holders.contents(self.provider, outs, self._warnings)

    def depends_on(self, inputs: Json, other_type: str, other_inputs: Json) -> bool:
        namespace = lookup(inputs, ("metadata", "namespace")) or self.provider.namespace
        return checks.needs(inputs, namespace, other_type, other_inputs)

    def secret_places(self, values: Json) -> Sequence[Place]:
        return secrets.secret_places(values)

    def observed(self, inputs: Json, outs: Json) -> Json:
        wanted = cleaning.settings_of(inputs)
        owners = ownership.Owners.of(outs) if outs else ownership.Owners()
        seen = drift.seen(wanted, secrets.as_spelled(outs, inputs), (), owners)
        if same(seen, wanted):
            return inputs
        unwatched = cleaning.without_keys(inputs["metadata"], set(wanted["metadata"]) - {"name", "namespace"})
        status = {"status": inputs["status"]} if "status" in inputs else {}
        return {**seen, **status, "apiVersion": inputs["apiVersion"], "metadata": {**unwatched, **seen["metadata"]}}

    def document(self, name: str, values: Json) -> Json:
        """Outputs keep their managedFields for `observed`, but nobody wants to read them."""
        return cleaning.visible(values) if "metadata" in values else values

    def rollout(self, outs: Json) -> Rollout | None:
        return rollout(group_of(outs["apiVersion"]), outs) if outs else None

    def importable(self, outs: Json) -> Json:
        """Fetch the object again, because the stored outputs lack some notes on who wrote what."""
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
            identity = identity_values(body)
            yield Listed(identity, f"{name} {identity.get('namespace', '')}/{identity['name']}", cleaning.visible(body))

    def _check_existing(self, remote: RemoteObject, live: Json, body: Json) -> Checked:
        if "deletionTimestamp" in live["metadata"]:
            return Checked(failures=[CheckFailure("metadata.name", "is being deleted; apply again once it is gone")])
        provider, identity = self.provider, IDENTITY.identity(ANY_OBJECT, identity_values(body))
        held = live["metadata"]["uid"] in provider.ids
        if reason := claims.refusal(provider.options.claims, identity, live, provider.manager, held=held):
            return Checked(failures=[CheckFailure("metadata.name", reason)])
        if not held:
            self._warnings.append("It exists already, and applying makes it this unit's.")
        update = self._update(remote, live, body)
        if conflicts := update.conflicts():
            return Checked(failures=conflicts)
        update.preview()
        return Checked()

    def _update(self, remote: RemoteObject, live: Json, body: Json) -> Update:
        provider, uid = self.provider, live["metadata"]["uid"]
        # It takes over from the managers that an import found, and from this unit under an earlier name.
        former = {*provider.ids.get(uid, "").split("\n")[1:], *filter(ownership.is_unit, ownership.authors(live))}
        applied = provider.applied.get(uid, body)
        return Update(
            remote=remote,
            live=live,
            body=body,
            applied=cleaning.settings_of(secrets.as_stored(applied)) if uid in provider.ids else None,
            manager=provider.manager,
            former=former - {provider.manager},
            force=provider.options.force_conflicts,
            named=partial(claims.shown_manager, provider.options.claims),
        )

    @contextmanager
    def _scrubbing(self, body: Json) -> Iterator[None]:
        try:
            yield
        except ApiError as error:
            raise ProviderError(self.provider.scrub(str(error), secrets.secret_texts(body))) from None

    def _body(self, inputs: Json) -> Json:
        """What is sent: no status or bookkeeping, and a namespace exactly if the kind has one."""
        body: Json = without(cleaning.settings_of(secrets.as_stored(inputs)), computed.blank_protocols(inputs))
        namespace = body["metadata"].pop("namespace", None) or self.provider.namespace
        if kind := self._kind(inputs):
            namespaced = kind.namespaced
        else:
            namespaced = lookup(self.provider.definition_of(inputs), ("spec", "scope")) != "Cluster"
        if namespaced:
            body["metadata"]["namespace"] = namespace
        return body

    def _kind(self, inputs: Json) -> ServedKind | None:
        """None if it is not served, or not yet with the scope that the unit's own definition gives it."""
        catalog, version, name = self.provider.catalog, inputs["apiVersion"], inputs["kind"]
        kind, scope = catalog.exact(version, name), lookup(self.provider.definition_of(inputs), ("spec", "scope"))
        if kind and scope == ("Cluster" if kind.namespaced else "Namespaced"):
            kind = catalog.kinds(version).get(name)
            return kind if kind and kind.namespaced == (scope == "Namespaced") else None
        return kind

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
        namespace = names.get("namespace") or self.provider.namespace
        return RemoteObject(self.provider.client, kind, namespace, names["name"], self._warnings)


def _outcome(live: Json, id_: str = "") -> Outcome:
    outs = cleaning.visible(live)
    outs["metadata"]["managedFields"] = [
        each for each in ownership.entries(live) if each.get("subresource") != "status"
    ]
    return Outcome(id_ or live["metadata"]["uid"], outs, identity_values(live))


def _deferred(awaited: str) -> Checked:
    return Checked(warnings=[f"The cluster can check it only after {awaited} is applied."])
