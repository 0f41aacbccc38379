"""Threads on the lines of a diff, and the lines that a reader has opened around its changes."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from django import forms
from django.http import HttpResponse

from console.web.core.addresses import own_address, small_number
from console.web.core.diff_rows import Diff, with_context
from console.web.core.fields import TextField, refusals_in
from console.web.core.visit import Visit
from functions.text.diff import split_lines
from units.common.errors import Forbidden

SPAN = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")
MOST_SPANS = 100
LARGEST_ID = 2**31 - 1


class Remark(Protocol):
    """A comment on a revision or in a change set."""

    @property
    def pk(self) -> Any: ...
    @property
    def reply_to_id(self) -> Any: ...
    @property
    def line(self) -> int | None: ...


R = TypeVar("R", bound=Remark)


@dataclass
class Thread:
    comments: list[Any] = field(default_factory=list)
    resolved: bool = False
    outdated: bool = False
    """Whether it was written on another text than the one shown, so that its line may mean something else."""

    @property
    def first(self) -> Remark:
        first: Remark = self.comments[0]
        return first


def as_threads(comments: Iterable[R], begin: Callable[[R], Thread]) -> list[Thread]:
    """The comments come oldest first. `begin` makes a thread, still empty, in the state that its first one tells."""
    threads: dict[int, Thread] = {}
    for comment in comments:
        threads.setdefault(comment.reply_to_id or comment.pk, begin(comment)).comments.append(comment)
    return list(threads.values())


def open_diff(visit: Visit, diff: Diff, text: str, threads: Sequence[Thread]) -> tuple[Diff, dict[str, Any]]:
    """The diff with the lines that the address opens and those under discussion, and what its template needs."""
    spans = SPAN.findall(visit.query("open"))[-MOST_SPANS:]
    ranges = [range(int(first), int(last) + 1) for first, last in spans]
    commenting, count = small_number(visit.query("comment")) or 0, len(split_lines(text))
    by_line: dict[int, list[Thread]] = {commenting: []} if 0 < commenting <= count else {}
    apart = []
    for thread in threads:
        if thread.first.line and thread.first.line <= count and not thread.outdated:
            by_line.setdefault(thread.first.line, []).append(thread)
        else:
            apart.append(thread)
    if diff.rows or by_line or ranges:
        diff = with_context(diff, text, lambda line: line in by_line or any(line in span for span in ranges))
    for row in diff.rows:
        row.threads = by_line.get(row.new or 0)
    kept = visit.request.GET.copy()
    for name in ("open", "comment"):
        kept.pop(name, None)
    # Ends with the open spans, so that a link can add its own.
    query = "&".join(filter(None, [kept.urlencode(), "open=" + "".join(f"{first}-{last}." for first, last in spans)]))
    return diff, {"diff_query": query, "commenting": commenting, "threads_apart": apart}


class ThreadForm(forms.Form):
    """What the forms of components/diff/thread.html and new_thread.html send."""

    comment = TextField(required=False, widget=forms.Textarea({"rows": 6}))
    step = forms.CharField(required=False, widget=forms.HiddenInput)
    thread = forms.IntegerField(required=False, min_value=1, max_value=LARGEST_ID, widget=forms.HiddenInput)
    line = forms.IntegerField(required=False, min_value=1, max_value=LARGEST_ID, widget=forms.HiddenInput)
    # Names the text that the line was counted in, where that can change.
    seen_text = forms.CharField(required=False, widget=forms.HiddenInput)
    back = forms.CharField(required=False, widget=forms.HiddenInput)


def discuss(visit: Visit, act: Callable[[dict[str, Any]], int | None], home: str) -> HttpResponse:
    """Let `act` take the form's step and name the thread, then return to it. A refusal keeps what was typed."""
    form, status = ThreadForm(visit.posted), 409
    if form.is_valid():
        with refusals_in(form):
            try:
                thread = act(form.cleaned_data)
            except Forbidden:
                status = 403
                raise
            return visit.redirect(way_back(visit, home) + (f"#thread-{thread}" if thread else ""))
    for hidden in form.hidden_fields():
        for error in hidden.errors:
            form.add_error(None, str(error))
    page = visit.render("form_page.html", form=form, heading="Your comment was not saved", label="Send it again")
    page.status_code = status
    return page


def way_back(visit: Visit, home: str) -> str:
    """The page of this console that the form names as `back`, or else `home`."""
    return own_address(visit.request.POST.get("back", "")) or home
