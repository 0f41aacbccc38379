"""Approvals, and which of them count."""

import functools
import threading

from django.db import models
from django.db.models import Case, Count, Exists, Max, OuterRef, Q, Subquery, When
from django.db.models.functions import Coalesce
from django.utils import timezone

from units.models.base import JSONTextField
from units.models.revision import Revision
from units.models.role import Role
from units.models.space import Space
from units.models.user import User

# Such an approval covers the other contributors' parts, and not its giver's.
_PARTIAL = Q(by_contributor=True, revision__unit__space__allow_self_approval=False)
_FLAGS = {"partial": Case(When(_PARTIAL, then=1), default=0)}


class CountingApprovals(models.Manager["Approval"]):
    def get_queryset(self) -> models.QuerySet["Approval"]:
        return _counting(threading.get_ident()).all()


@functools.lru_cache(256)
def _counting(_thread: int) -> models.QuerySet["Approval"]:
    """Built once, since a prefetch asks for it for each revision. Threads share none: compiling changes a subquery."""
    space = Space.objects.filter(pk=OuterRef("revision__unit__space"))
    holds_role = Exists(space.open_to_user(OuterRef(OuterRef("user")), Role.APPROVER))
    counting = Approval.stored.filter(Q(shipped=True) | holds_role, elsewhere=False, set_aside=False)
    # An approval is never shown without its user's name.
    return counting.annotate(**_FLAGS).select_related("user")


class Approval(models.Model):
    """One user's approval of one revision, for one destination. Withdrawing removes the row.

    `objects` and `Revision.approvals` hold only those that count today; `stored` holds all.
    """

    revision = models.ForeignKey(Revision, models.PROTECT, related_name="approvals", db_index=False)
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    comment = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)
    by_contributor = models.BooleanField(null=True, help_text="Null if it is older than the record of contributors.")
    address = JSONTextField(default=dict, help_text="The unit's target and names when it was given.")
    untargeted = models.BooleanField(default=False, help_text="Given before the unit had a target.")
    shipped = models.BooleanField(default=False, help_text="Its revision went live, so it outlasts its giver's role.")
    elsewhere = models.BooleanField(default=False, help_text="It shipped, but the unit's destination has moved since.")
    set_aside = models.BooleanField(default=False, help_text="By its giver's request for changes, which can be undone.")

    objects = CountingApprovals()
    stored = models.Manager["Approval"]()

    partial: int  # 1 or 0; on those that count

    class Meta:
        ordering = ("id",)
        constraints = (models.UniqueConstraint(fields=["revision", "user"], name="one_approval_per_user"),)

    def __str__(self) -> str:
        return f"{self.user} approves {self.revision}"


def approval_count(revision_field: str, *conditions: Q) -> Coalesce:
    """How many approvals the least approved part of a revision has: one fewer than all, if a contributor gave one."""
    given = Approval.objects.filter(*conditions, revision=OuterRef(revision_field)).order_by().values("revision")
    return Coalesce(Subquery(given.annotate(n=Count("*") - Max("partial")).values("n")), 0)
