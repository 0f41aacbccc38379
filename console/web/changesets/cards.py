"""Items as a reviewer reads them: changed fields, diff, threads, checks and conflicts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import urlencode
from uuid import UUID

from django.template.loader import render_to_string

from console.web.changesets.frame import Frame
from console.web.core import diff_rows
from console.web.core.addresses import link
from console.web.core.paging import paginate
from console.web.core.threads import Thread, as_threads
from console.web.store.comparisons import PAGE_LINES, compare_versions
from functions.text.encoding import written_encoding
from units.changesets.queries.remarks import list_remarks
from units.changesets.queries.sets import merged_numbers, shown_conflicts
from units.changesets.queries.standing import bases_of
from units.models import Item, ItemAction, Remark, Revision
from units.models.sql import AmongIds
from units.policy.queries.reviews import Version

LISTED_LINES = 200
# What a list compares at once. The other items' changes are fetched as they come into view.
CHARACTERS_AT_ONCE = 60_000
LARGE_SET = 100
AT_ONCE_IN_A_LARGE_SET = 2


def thread_of(first: Remark) -> Thread:
    return Thread(resolved=first.resolved_by_id is not None, outdated=first.outdated)


def _recoding(item: Item) -> tuple[str, str] | None:
    """The file's encoding before and after, if they differ. No diff shows that."""
    if item.action != ItemAction.UPDATE or item.base is None:
        return None
    before, after = (written_encoding(each.text, each.encoding) for each in (item.base, item))
    return None if before == after else (before, after)


@dataclass
class Card:
    item: Item
    viewed: bool
    is_new: bool
    moved: bool
    editable: bool
    open_threads: int
    address: str  # of its body
    merged_number: int | None  # of the head that the merge left
    body: str = ""

    @property
    def editor_url(self) -> str:
        item, number = self.item, self.item.change_set.number
        if item.action == ItemAction.CREATE or item.unit is None:
            return f"{link(item.space, 'new-unit')}?{urlencode({'change_set': number, 'item': item.slug})}"
        return f"{link(item.unit)}?change_set={number}"

    @property
    def revision_url(self) -> str:
        item = self.item
        gone = item.space.deleted_at or item.unit is None or item.unit.deleted_at
        return link(Revision(unit=item.unit, number=self.merged_number)) if self.merged_number and not gone else ""


class Cards:
    """One page of items, with what they need read in a few queries."""

    def __init__(self, frame: Frame, items: Sequence[Item]) -> None:
        self.frame, self.visit, self.items, self.since = frame, frame.visit, items, frame.since
        self.keys, self.bases = [item.unit_key for item in items], bases_of(items)
        self.conflicts = shown_conflicts(actor=frame.actor, items=items)
        self.merged = merged_numbers(frame.change_set, AmongIds("unit_key", self.keys))
        remarks = defaultdict(list)
        for each in list_remarks(actor=frame.actor, change_set=frame.change_set).filter(unit_key__in=self.keys):
            remarks[each.unit_key].append(each)
        self.threads = {key: as_threads(remarks[key], thread_of) for key in self.keys}

    @cached_property
    def seen_texts(self) -> dict[UUID, str]:
        return (
            dict(self.since.seen.filter(unit_key__in=self.keys).values_list("unit_key", "text")) if self.since else {}
        )

    @cached_property
    def viewed(self) -> set[str]:
        marks = self.frame.change_set.viewed.filter(user=self.frame.actor.person)
        return set(marks.filter(digest__in=[item.digest for item in self.items]).values_list("digest", flat=True))

    def listed(self) -> list[Card]:
        cards, budget = [self.card(item) for item in self.items], CHARACTERS_AT_ONCE
        unviewed = [card for card in cards if not card.viewed]
        for card in unviewed[:AT_ONCE_IN_A_LARGE_SET] if self.frame.totals["units"] > LARGE_SET else unviewed:
            size = len(card.item.text) + len(self.bases[card.item.unit_key].text)
            if size <= budget:
                card.body, budget = (
                    self.body(card.item, listed=True, back=self.visit.request.get_full_path()),
                    budget - size,
                )
        return cards

    def card(self, item: Item) -> Card:
        is_open = self.frame.change_set.is_open
        kept = {name: self.visit.query(name) for name in ("view", "against") if self.visit.query(name)}
        return Card(
            item=item,
            viewed=item.digest in self.viewed,
            is_new=bool(self.since and item.changed_at > self.since.at),
            moved=bool(is_open and item.unit and item.unit.head_number != item.base_number),
            editable=is_open and item.space_id in self.frame.editable,
            merged_number=self.merged.get(item.unit_key),
            open_threads=sum(not each.resolved for each in self.threads[item.unit_key]),
            address=f"{link(item)}?{urlencode({**kept, 'listed': self.visit.request.get_full_path()})}",
        )

    def choices(self, item: Item) -> dict[str, tuple[str, str]]:
        """What the item can be compared with, by its name in the address: a label and the text. The usual is first."""
        base, found = self.bases[item.unit_key], {}
        # Bringing a deleted unit back adds all of its text.
        own = f"Revision {item.base_number}", "" if item.action == ItemAction.CREATE else base.text
        if self._builds_on_unapproved(item) and base.approved_number:
            found["approved"] = f"Revision {base.approved_number}, the last approved", base.approved_text
        found["base"] = own if own[1] else ("Nothing", "")
        if self._builds_on_unapproved(item) and not base.approved_number:
            found["nothing"] = "Nothing (none is approved)", ""
        if item.unit_key in self.seen_texts:
            found["look"] = "Your last look", self.seen_texts[item.unit_key]
        return found

    def versions(self, item: Item) -> tuple[str, Version | None, Version]:
        """The name of the choice that the address asks for, that text, and the item's."""
        choices = self.choices(item)
        name = self.visit.query("against") if self.visit.query("against") in choices else next(iter(choices))
        label, text = choices[name]
        old = Version(label, item.toolchain, text, item.encoding) if text else None
        return name, old, Version("The proposed text", item.toolchain, item.text, item.encoding)

    def body(self, item: Item, *, listed: bool, back: str) -> str:
        visit, base = self.visit, self.bases[item.unit_key]
        against, old, new = self.versions(item)
        threads = self.threads[item.unit_key]
        compared = compare_versions(visit, old, new, threads, first_lines=LISTED_LINES if listed else None)
        if listed:
            # The list's own parameters, such as its page, mean nothing at the item's address.
            kept = {"view": visit.query("view"), "against": against, "listed": back}
            compared["diff_query"] = f"{urlencode(kept)}&open={compared['diff_query'].rpartition('open=')[2]}"
        choices = self.choices(item)
        shows_whole = "nothing" in choices and against == "base"
        context = {
            **compared,
            "item": item,
            "listed": listed,
            "box": f"diff-{item.unit_key}",
            "heading": f"Changes since {old.name[0].lower()}{old.name[1:]}" if old else "The whole text",
            "diff_url": link(item),
            "fields_url": f"{link(item, 'fields')}?against={against}",
            "against": against,
            "choices": [(name, label) for name, (label, _) in choices.items()],
            "unapproved_base": self._builds_on_unapproved(item),
            "approved_number": base.approved_number,
            "whole": shows_whole
            and paginate(diff_rows.compare("", item.text).rows, "1", LISTED_LINES if listed else PAGE_LINES),
            "encodings": _recoding(item),
            "conflicts": self.conflicts[item.unit_key],
            "findings": [each for each in item.trigger_results if not (listed and each["Passed"])],
            "may_settle": self.frame.change_set.is_open and item.space_id in self.frame.editable,
            "may_discuss": item.space_id in self.frame.editable,
            "comments_editable": True,
            "thread_url": link(item, "threads"),
            "seen_text": item.text_digest,
            "back": back,
        }
        return render_to_string("changesets/item_body.html", context, visit.request)

    def _builds_on_unapproved(self, item: Item) -> bool:
        base = self.bases[item.unit_key]
        reviewed = item.space.required_approvals > 0 or base.ruled
        return item.action == ItemAction.UPDATE and base.approved_number < item.base_number and reviewed
