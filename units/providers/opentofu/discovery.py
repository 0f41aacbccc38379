"""Discovery, through `terraform query`."""

from collections.abc import Generator, Iterator
from contextlib import closing

from functions.formats.hcl.values import write_value
from functions.values import Value
from units.providers.errors import ProviderError, SettingError
from units.providers.filters import check_filters, passes
from units.providers.listing import limited, notes
from units.providers.opentofu.states import identity_of
from units.providers.opentofu.values import Shape, literal, read
from units.providers.opentofu.workspace import Workspace
from units.providers.records import Found, Json, Query

# Without a limit of its own the engine stops at 100 results, and says nothing. Ours is applied after the filters.
_NO_LIMIT = 2**31 - 1
_TYPE_FILTERS = ("resource_type", "kind")


def discover(workspace: Workspace, query: Query) -> Iterator[Found]:
    check_filters(query.get("Filters", ()))
    blocks = [_list_block(workspace, kind, query.get("Config", {})) for kind in _types(workspace, query)]
    if not blocks:
        return
    (workspace.folder / "discovery.tfquery.hcl").write_text("".join(blocks), "utf-8")
    with closing(_results(workspace, query)) as results:  # closing it stops the engine
        yield from limited(results, query.get("Limit", 0))


def _results(workspace: Workspace, query: Query) -> Generator[Found, None, None]:
    try:
        with closing(workspace.events(workspace.start("query", "-json"))) as events:
            for event in events:
                if diagnostic := event.get("diagnostic"):
                    reason = workspace.failure(diagnostic | {"range": None})["Reason"]
                    yield notes({"Severity": diagnostic["severity"].title(), "Message": reason})
                elif (result := event.get("list_resource_found")) and (found := _found(workspace, result, query)):
                    yield found
        if not workspace.diagnostics:
            workspace.raise_failures()
    except ProviderError as error:
        yield notes({"Severity": "Error", "Message": str(error)})


def _types(workspace: Workspace, query: Query) -> list[str]:
    """The resource types to list. If the query names none, all that have no required list settings."""
    listable = workspace.schemas.listable()
    for kind in query.get("ResourceTypes", ()):
        if kind not in listable:
            raise SettingError("ResourceTypes", f"{kind!a:.80} cannot be listed by this target's providers")
    kinds = query.get("ResourceTypes") or [
        kind
        for kind in listable
        if not any(each.schema.get("required") for each in workspace.schemas.shape("list", kind).members().values())
    ]
    rules = [rule for rule in query.get("Filters", ()) if (rule.get("Type") or _TYPE_FILTERS[0]) in _TYPE_FILTERS]
    return [kind for kind in dict.fromkeys(kinds) if passes(rules, dict.fromkeys(_TYPE_FILTERS, kind))]


def _list_block(workspace: Workspace, kind: str, config: Json) -> str:
    provider = workspace.schemas.listable()[kind].rpartition("/")[2]
    body = _body(config, workspace.schemas.shape("list", kind), "Config")
    settings = f"provider = {provider}\ninclude_resource = true\nlimit = {_NO_LIMIT}\n"
    return f'list "{kind}" "found" {{\n{settings}' + (f"config {{\n{body}}}\n" if body else "") + "}\n"


def _body(config: Value, shape: Shape, field: str) -> str:
    if not isinstance(config, dict):
        raise SettingError(field, "must be an object")
    members, lines = shape.members(), []
    for name, member in members.items():
        if member.schema.get("required") and name not in config:
            raise SettingError(f"{field}.{name}", "is required")
    for name, value in config.items():
        if name not in members:
            raise SettingError(field, f"{name!a:.80} is not one of its fields ({', '.join(members) or 'none'})")
        if "block" in members[name].schema:
            blocks = value if isinstance(value, list) else [value]
            lines += [f"{name} {{\n{_body(block, members[name], f'{field}.{name}')}}}\n" for block in blocks]
        else:
            lines.append(f"{name} = {write_value(literal(value))}\n")
    return "".join(lines)


def _found(workspace: Workspace, result: Json, query: Query) -> Found | None:
    kind, masker = result["resource_type"], workspace.masker
    values = masker.value(masker.learn(read(result.get("resource_object"), workspace.schemas.shape("managed", kind))))
    name = masker.text(result.get("display_name", ""))
    if not (identity := identity_of(workspace, kind, result.get("identity"))):
        return notes({"Severity": "Error", "Message": f"{kind} {name} was listed without an identity."})
    subject = {**identity["Values"], **(values or {}), **dict.fromkeys(_TYPE_FILTERS, kind)}
    if not passes(query.get("Filters", ()), subject):
        return None
    found: Found = {"Identity": identity, "DisplayName": name, "Resource": None, "Diagnostics": []}
    if query.get("IncludeResource"):
        found["Resource"] = values
        if values is None:
            found["Diagnostics"].append({"Severity": "Warning", "Message": "It was listed without its attributes."})
    return found
