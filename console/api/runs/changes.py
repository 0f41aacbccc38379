"""What follows a run: its groups of changes, its commit, its approval and its revert."""

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import Boolean, Integer, Shape, Text
from console.api.core.paging import PageQuery, page
from console.api.core.problems import Problem, RefusedUnit
from console.api.core.runs import Run, WaitQuery, accepted
from console.api.policy.approvals import NewApproval
from console.common.scope import RUN
from units.common.outcomes import BulkOutcome
from units.runs.queries.changes import list_groups
from units.runs.services.approvals import approve_run, withdraw_run_approvals
from units.runs.services.changes import commit_preview, revert_run


class ChangeGroup(Shape):
    Group = Text(source="group")
    Summary = Text(source="words")
    Units = Integer(source="units")
    FailedValidations = Integer(source="failed", help_text="Its units on which a validation did not pass.")


class NewCommit(Shape):
    Exclude = serializers.ListField(source="exclude", child=Text(), required=False, help_text="As `space/unit`.")
    ExcludeGroups = serializers.ListField(source="exclude_groups", child=Text(), required=False)
    Description = Text(source="description", required=False, help_text="Replaces the preview's.")


class NewRevert(Shape):
    DryRun = Boolean(source="dry_run", required=False, help_text="Preview the revert, to commit it later.")
    Description = Text(source="description", required=False)


class RunApprovalAccount(Shape):
    Done = Integer(source="done", help_text="Revisions on which it went through.")
    Refused = serializers.ListField(source="refused", child=RefusedUnit())


class RunGroups(Scoped):
    @operation("listRunGroups", query=PageQuery, reply=page_of(ChangeGroup))
    def get(self, request: Request) -> Response:
        """The run's distinct changes, the most common first. `results?group=` lists the units of one."""
        return page(request, self.query, list_groups(actor=self.actor, run=self.run), ChangeGroup, "-units", "group")


class CommitRun(Scoped):
    @operation("commitRun", body=NewCommit, query=WaitQuery, reply=Run, status=202)
    def post(self, request: Request) -> Response:
        """Write a dry run's stored changes, all or none. 409, naming the units, if a head or a trigger has changed."""
        return accepted(self, commit_preview(actor=self.actor, preview=self.run, **self.body))


class RevertRun(Scoped):
    @operation("revertRun", body=NewRevert, query=WaitQuery, reply=Run, status=202)
    def post(self, request: Request) -> Response:
        """Undo the run's changes and keep later edits. Each result lists in `Conflicts` what could not be undone."""
        return accepted(self, revert_run(actor=self.actor, run=self.run, **self.body))


class RunApprovals(Scoped):
    @operation("approveRun", body=NewApproval, reply=RunApprovalAccount, status=201)
    def post(self, request: Request) -> Response:
        """Approve the last revision that the run wrote in each unit. 403 if every one is refused."""
        return _reply(approve_run(actor=self.actor, run=self.run, **self.body), 201)

    @operation("withdrawRunApprovals", reply=RunApprovalAccount)
    def delete(self, request: Request) -> Response:
        """Withdraw the caller's own approvals of those revisions."""
        return _reply(withdraw_run_approvals(actor=self.actor, run=self.run), 200)


def _reply(outcome: BulkOutcome, status: int) -> Response:
    if outcome.refused and not outcome.done:
        first = outcome.refused[0]
        detail = f"Every revision was refused. {first.name}: {first.reason}"
        raise Problem(403, detail, Refused=RefusedUnit(outcome.refused, many=True).data)
    return Response(RunApprovalAccount(outcome).data, status)


urlpatterns = [
    path(f"{RUN}/groups", RunGroups.as_view()),
    path(f"{RUN}/commit", CommitRun.as_view()),
    path(f"{RUN}/revert", RevertRun.as_view()),
    path(f"{RUN}/approvals", RunApprovals.as_view()),
]
