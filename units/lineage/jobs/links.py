"""Runs of kind Links: filling needs and carrying values, through the links that the run's actor made."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from functions.api import ResourceMutation
from functions.errors import EngineError
from functions.linking import need_links
from functions.model import draft
from functions.model.resource import Resource
from functions.mutations.diff import diff
from functions.paths import format_path
from functions.toolchains.table import parse_config
from functions.values import Place
from units.lineage.queries.links import LinkInputs
from units.lineage.queries.suppliers import Suppliers
from units.lineage.services.links import queue_links
from units.models import Fill, Link, RevisionSource, Run, RunResult, Unit
from units.queue.kinds import NoParameters
from units.runs.services.proposals import Proposal, Proposer, fill_result, write_proposals
from units.runs.services.results import new_result


@dataclass
class Filled:
    result: RunResult
    proposal: Proposal = field(default_factory=Proposal)
    memory: list[tuple[str | None, need_links.Written]] | None = None  # None if it stays as it is
    carriers: list[Link] = field(default_factory=list)  # the value links, where `written` has changed


class LinksHandler:
    def __init__(self, run: Run, _: NoParameters, units: Sequence[Unit]) -> None:
        self.run = run
        self.proposer = Proposer(units)
        self.inputs = LinkInputs(units)
        self.suppliers = Suppliers()

    def work(self, unit: Unit) -> Filled:
        own = {str(link.pk): link for link in self.inputs.links[unit.pk] if link.maker_id == self.run.user_id}
        try:
            head = parse_config(unit.toolchain, unit.head.text)
            opened = draft.Unit(head, {})
            needs = self.inputs.assess(unit, opened)
            config, memory = need_links.fill(opened, needs, list(own))
            opened = draft.Unit(config, {})
            carried = self.inputs.carry(unit, opened, own)
            config = opened.written()
        except EngineError as error:
            return Filled(new_result(self.run, unit, [f"The needs cannot be filled: {error}"]))
        filled = Filled(new_result(self.run, unit), memory=None if memory == self.inputs.memory(unit) else memory)
        pending = [(need, own[need.link]) for need in needs if need.state == need_links.PENDING and need.link in own]
        due = [(need.slot.resource, need.slot.place, link) for need, link in pending]
        due += [(each.resource, each.place, link) for link, each in carried.items() if each.resource]
        filled.carriers = [
            Link(pk=link.pk, written={"Value": each.value})
            for link, each in carried.items()
            if each.value is not None and link.written != {"Value": each.value}
        ]
        if due:
            mutations = diff(head, config)
            details = _attribute(mutations, due)
            suppliers = [self.suppliers.of(link, need.value) for need, link in pending]
            suppliers += [self.suppliers.of(link) for link, each in carried.items() if each.resource]
            filled.proposal = self.proposer.propose(
                unit,
                config,
                source=RevisionSource.LINK,
                description=self.run.description,
                mutations=mutations,
                details=details,
                contributors=set().union(*suppliers),
            )
            fill_result(filled.result, unit, filled.proposal, head)
        return filled

    def store(self, done: Sequence[tuple[Unit, Filled]]) -> list[RunResult]:
        # A linked unit, a link or a role may have changed while the unit's own head did not.
        present = LinkInputs([unit for unit, _ in done])
        stale = {unit.pk for unit, _ in done if present.state(unit) != self.inputs.state(unit)}
        sound = [(unit, filled) for unit, filled in done if unit.pk not in stale]
        write_proposals(actor=self.run.actor, run=self.run, proposals=[(unit, each.proposal) for unit, each in sound])
        Fill.objects.filter(unit__in=[unit for unit, filled in sound if filled.memory is not None]).delete()
        Fill.objects.bulk_create(
            Fill(unit=unit, link_id=link, written=written)
            for unit, filled in sound
            for link, written in filled.memory or ()
        )
        Link.objects.bulk_update([link for _, filled in sound for link in filled.carriers], ["written"])
        queue_links(stale, join=True)
        for unit, filled in sound:
            filled.result.revision_number = unit.head_number
        return [new_result(self.run, unit) if unit.pk in stale else filled.result for unit, filled in done]


def _attribute(mutations: Sequence[ResourceMutation], due: Sequence[tuple[Resource, Place, Link]]) -> dict[str, object]:
    """The revision's details. Where several links wrote, each mutation's Index is set to its link's position there."""
    links = list(dict.fromkeys(link for *_, link in due))
    named = [{"Link": link.to_unit.full_name, "OriginSpaceID": str(link.to_unit.space_id)} for link in links]
    if len(links) == 1:
        return {**named[0]}
    positions = {(each.type, each.short_name, format_path(place)): links.index(link) for each, place, link in due}
    for entry in mutations:
        resource = entry["Resource"]["ResourceType"], entry["Resource"]["ResourceNameWithoutScope"]
        for path, info in entry["PathMutationMap"].items():
            info["Index"] = positions.get((*resource, path), 0)
    return {"Links": named}
