"""Commenting on a change set, whatever its status."""

from django.db import transaction
from django.utils import timezone

from functions.text.diff import split_lines
from units.access.queries.roles import require_in_organization, require_in_space, require_of_token
from units.changesets.queries.remarks import get_remark
from units.changesets.queries.sets import get_item, require_visible, spaces_open_to
from units.changesets.services.items import record
from units.changesets.services.news import announce
from units.common import clean
from units.common.errors import Conflict, Forbidden, Invalid
from units.events.outbox import Place
from units.models import Actor, ChangeSet, EventType, Item, ItemAction, Remark, Role, Space

_PLACE = ("space", "unit_key", "slug", "line", "text_digest")


@transaction.atomic
def add_remark(
    *,
    actor: Actor,
    change_set: ChangeSet,
    comment: str,
    space: Space | None = None,
    slug: str | None = None,
    line: int | None = None,
    reply_to: int | None = None,
) -> Remark:
    """On the whole, on a space, on an item or on a line of its text. A reply takes the place of its thread."""
    remark = Remark(change_set=change_set, user=actor.person, space=space)
    if reply_to is not None:
        parent = get_remark(actor=actor, change_set=change_set, remark_id=reply_to)
        remark.reply_to_id = parent.reply_to_id or parent.pk
        for name in _PLACE:
            setattr(remark, name, getattr(parent, name))
    _require_commenter(actor, change_set, remark.space)
    if reply_to is None and slug is not None:
        if space is None:
            raise Invalid("Space is needed with Unit.", field="Space")
        _place(remark, get_item(actor=actor, change_set=change_set, space=space, slug=slug), line)
    elif reply_to is None and line is not None:
        raise Invalid("Space and Unit are needed with Line.", field="Unit")
    remark.text = clean.comment(comment)
    remark.save()
    places = [Place(each.pk, remark.slug) for each in ([remark.space] if remark.space else change_set.spaces.all())]
    thread = {"CommentID": remark.pk, "ThreadID": remark.reply_to_id or remark.pk}
    announce(actor, change_set, EventType.COMMENT_CREATED, places, **thread)
    return _audited(actor, remark, "comment")


@transaction.atomic
def edit_remark(*, actor: Actor, remark: Remark, comment: str) -> Remark:
    _require_writer(actor, remark)
    if not Remark.objects.filter(pk=remark.pk, deleted=False).update(
        text=clean.comment(comment), edited_at=timezone.now()
    ):
        raise Conflict("This comment was deleted.")
    remark.change_set.reviews.filter(user=remark.user_id, stance=remark.stance, comment=remark.text).update(
        comment=comment
    )
    return _audited(actor, remark, "edit_comment")


@transaction.atomic
def delete_remark(*, actor: Actor, remark: Remark) -> None:
    """One that has replies, or that came with a verdict, is emptied and keeps its place."""
    _require_writer(actor, remark)
    _audited(actor, remark, "delete_comment")
    row = Remark.objects.filter(pk=remark.pk)
    list(row.select_for_update())  # a reply that is being stored holds a lock on it
    remark.change_set.reviews.filter(user=remark.user_id, stance=remark.stance, comment=remark.text).update(comment="")
    if remark.stance or remark.replies.exists():
        row.update(text="", deleted=True)
    else:
        row.delete()


@transaction.atomic
def resolve_thread(*, actor: Actor, remark: Remark, resolved: bool = True) -> Remark:
    """Resolve or reopen the thread that holds this comment."""
    _require_commenter(actor, remark.change_set, remark.space)
    Remark.objects.filter(pk=remark.reply_to_id or remark.pk).update(resolved_by=actor.person if resolved else None)
    return _audited(actor, remark, "resolve_thread" if resolved else "reopen_thread")


def _place(remark: Remark, item: Item, line: int | None) -> None:
    remark.unit_key, remark.slug, remark.text_digest, remark.line = item.unit_key, item.slug, item.text_digest, line
    if line is not None:
        lines = split_lines(item.base.text if item.action == ItemAction.DELETE and item.base else item.text)
        if not 1 <= line <= len(lines):
            raise Invalid(f"Line must be from 1 to {len(lines):,}, the last of {item.full_name}.", field="Line")
        remark.quote = lines[line - 1].rstrip("\r\n")


def _require_commenter(actor: Actor, change_set: ChangeSet, space: Space | None) -> None:
    require_visible(actor, change_set)
    if space:
        require_in_space(actor, space, Role.EDITOR, deleted_too=True)
    elif not spaces_open_to(actor, Role.EDITOR).filter(change_sets=change_set).exists():
        require_in_organization(actor, change_set.organization, Role.EDITOR)


def _require_writer(actor: Actor, remark: Remark) -> None:
    if remark.user_id != actor.person.pk:
        raise Forbidden("Only its writer can edit or delete a comment.")
    require_of_token(actor, Role.EDITOR)


def _audited(actor: Actor, remark: Remark, verb: str) -> Remark:
    record(actor, remark.change_set, verb, [remark.space] if remark.space else None)
    return get_remark(actor=actor, change_set=remark.change_set, remark_id=remark.pk)
