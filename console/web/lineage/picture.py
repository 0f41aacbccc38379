"""The picture of a unit's neighbours: what it draws on, and what draws on it. Laid out here, drawn as SVG."""

from dataclasses import dataclass, replace

from django.db.models import Count, Q

from console.web.core.addresses import link
from units.lineage.queries.clones import list_clones
from units.lineage.queries.links import list_incoming_links, list_links
from units.models import Actor, Unit

MOST_OF_A_KIND = 6
HEIGHT, PITCH = 46, 56
WIDE_NODE, WIDE_GAP = 240, 60
NARROW_NODE, NARROW_INDENT = 280, 40
LONGEST_NAME = 28


@dataclass(frozen=True)
class Node:
    name: str
    note: str
    kind: str  # clone, link or own
    url: str = ""
    behind: bool = False
    x: int = 0
    y: int = 0

    @property
    def short_name(self) -> str:
        half = LONGEST_NAME // 2
        return self.name if len(self.name) <= LONGEST_NAME else f"{self.name[: half - 1]}…{self.name[-half:]}"


@dataclass(frozen=True)
class Drawing:
    style: str
    width: int
    height: int
    node_width: int
    nodes: list[Node]
    edges: list[tuple[str, str]]  # the kind, and the SVG path
    node_height: int = HEIGHT


@dataclass(frozen=True)
class Picture:
    description: str
    drawings: list[Drawing]


def picture(actor: Actor, unit: Unit) -> Picture | None:
    """None for a unit without neighbours. Units that the actor cannot see are neither named nor counted."""
    readable = Unit.objects.undeleted().open_to(actor)
    named = readable.select_related("space__organization").order_by("space__slug", "slug")
    linked = named.filter(pk__in=list_links(actor=actor, unit=unit).values("to_unit"))
    dependents = named.filter(pk__in=list_incoming_links(actor=actor, unit=unit).values("unit"))
    clones, is_behind = list_clones(actor=actor, unit=unit), Q(upstream_revision_number__lt=unit.head_number)
    counts = clones.aggregate(all=Count("pk"), behind=Count("pk", filter=is_behind))
    linked_count, dependent_count = linked.count(), dependents.count()

    upstream = unit.visible_upstream
    sources = [_node(upstream, "Upstream", "clone")] if upstream else []
    sources += _bounded(
        [_node(each, "This unit links to it", "link") for each in linked[:MOST_OF_A_KIND]],
        linked_count,
        "linked unit",
    )
    # Those furthest behind come first, as they are the ones to act on.
    first_clones = clones.order_by("upstream_revision_number", "space__slug", "slug")[:MOST_OF_A_KIND]
    takers = _bounded([_clone(each, unit) for each in first_clones], counts["all"], "clone")
    takers += _bounded(
        [_node(each, "Links to this unit", "link") for each in dependents[:MOST_OF_A_KIND]],
        dependent_count,
        "linked unit",
    )
    if not (sources or takers):
        return None

    note = "This unit, behind its upstream" if unit.upgrade_available else "This unit"
    own = Node(unit.full_name, note, "own")
    description = (
        f"{unit.full_name} {f'is a clone of {upstream.full_name}, ' if upstream else ''}"
        f"has {_counted(counts['all'], 'clone')} ({counts['behind']} behind), "
        f"links to {_counted(linked_count, 'unit')}, and is linked from {_counted(dependent_count, 'unit')}."
    )
    return Picture(description, [_wide(sources, own, takers), _narrow(sources, own, takers)])


def _node(unit: Unit, note: str, kind: str) -> Node:
    return Node(unit.full_name, note, kind, link(unit, "lineage"))


def _clone(clone: Unit, upstream: Unit) -> Node:
    behind = upstream.head_number - clone.upstream_revision_number
    note = f"Clone, {_counted(behind, 'revision')} behind" if behind > 0 else "Clone, up to date"
    return replace(_node(clone, note, "clone"), behind=behind > 0)


def _bounded(nodes: list[Node], total: int, noun: str) -> list[Node]:
    rest = total - len(nodes)
    return (
        [*nodes, Node(_counted(rest, f"more {noun}"), "Listed below", nodes[0].kind)] if nodes and rest > 0 else nodes
    )


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _wide(sources: list[Node], own: Node, takers: list[Node]) -> Drawing:
    """Left to right, in up to three columns."""
    rows, step = max(len(sources), len(takers)), WIDE_NODE + WIDE_GAP

    def column(nodes: list[Node], x: int) -> list[Node]:
        return [replace(node, x=x, y=(rows - len(nodes)) * PITCH // 2 + row * PITCH) for row, node in enumerate(nodes)]

    def curve(start: Node, end: Node) -> str:
        x, y, end_y = start.x + WIDE_NODE, start.y + HEIGHT // 2, end.y + HEIGHT // 2
        return f"M{x} {y}C{x + WIDE_GAP // 2} {y} {x + WIDE_GAP // 3} {end_y} {end.x - 8} {end_y}H{end.x}"

    [own] = column([own], step if sources else 0)
    sources, takers = column(sources, 0), column(takers, own.x + step)
    edges = [(each.kind, curve(each, own)) for each in sources] + [(each.kind, curve(own, each)) for each in takers]
    return _drawing("wide", WIDE_NODE, [*sources, own, *takers], edges)


def _narrow(sources: list[Node], own: Node, takers: list[Node]) -> Drawing:
    """Top to bottom, the neighbours indented. Clones and links each have a trunk of their own."""
    indent, trunks = NARROW_INDENT, {"clone": 22, "link": 12}
    sources = [replace(node, x=indent, y=row * PITCH) for row, node in enumerate(reversed(sources))]
    own = replace(own, y=len(sources) * PITCH)
    takers = [replace(node, x=indent, y=own.y + row * PITCH) for row, node in enumerate(takers, 1)]
    edges = [(each.kind, f"M{indent} {each.y + HEIGHT // 2}H{trunks[each.kind]}V{own.y}") for each in sources]
    edges += [(each.kind, f"M{trunks[each.kind]} {own.y + HEIGHT}V{each.y + HEIGHT // 2}H{indent}") for each in takers]
    return _drawing("tall", NARROW_NODE, [*sources, own, *takers], edges)


def _drawing(style: str, node_width: int, nodes: list[Node], edges: list[tuple[str, str]]) -> Drawing:
    width, height = max(node.x for node in nodes) + node_width, max(node.y for node in nodes) + HEIGHT
    return Drawing(style, width, height, node_width, nodes, edges)
