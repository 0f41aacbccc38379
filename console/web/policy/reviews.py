"""The review inbox, the way from one review to the next, and the plan shown in a review."""

from dataclasses import asdict
from typing import Any
from urllib.parse import urlencode

from django.db.models import Q
from django.http import HttpResponse

from console.common.scope import ORG, REVISION
from console.web.changesets.sets import chosen_filter, narrowed
from console.web.core.addresses import link
from console.web.core.paging import page_number
from console.web.core.visit import FORM, PAGE_SIZE, Visit, route
from units.changesets.queries.standing import awaited_groups, awaiting_review
from units.common.counting import tally
from units.delivery.queries.targets import latest_plan
from units.delivery.services.operations import start_operation
from units.models import OperationKind, Revision
from units.policy.queries.reviews import ReviewState, first_reviews, list_reviews, next_review
from units.runs.queries.runs import list_results

REMARKS = {
    ReviewState.REQUESTED_CHANGES: "You requested changes",
    ReviewState.OWN_WORK: "Your own work",
    ReviewState.APPROVED: "You approved",
}


def filter_query(visit: Visit, **more: object) -> str:
    """The query string that keeps the inbox's filter on the way from one review to the next."""
    given = {name: value for name, value in {**more, **asdict(chosen_filter(visit))}.items() if value}
    return f"?{urlencode(given)}" if given else ""


def inbox(visit: Visit) -> HttpResponse:
    reviews = list_reviews(actor=visit.actor, organization=visit.organization, only=chosen_filter(visit))
    page = visit.paginate(first_reviews(reviews, page_number(visit.query("page")) * PAGE_SIZE + 1))
    mine = [(unit, "") for unit in page if unit.review_state == ReviewState.YOURS]
    others = [(unit, REMARKS.get(unit.review_state, "")) for unit in page if unit.review_state != ReviewState.YOURS]
    waiting = awaiting_review(actor=visit.actor, organization=visit.organization).order_by("number")
    change_sets = list(narrowed(visit, waiting, chosen_filter(visit))[:PAGE_SIZE]) if page.number == 1 else []
    return visit.render(
        "policy/reviews/inbox.html",
        page=page,
        chosen=chosen_filter(visit),
        spaces=visit.spaces_in_order(),
        change_sets=change_sets,
        awaited=awaited_groups(visit.actor, change_sets),
        inbox_query=filter_query(visit, inbox=1),
        mine=mine,
        others=others,
        mine_count=tally(reviews.filter(Q(review_state=ReviewState.YOURS))),
        crumbs=[("Reviews", "")],
    )


def next_address(visit: Visit, revision: Revision) -> str:
    """The next review that waits for the user, or the inbox if there is none."""
    unit = next_review(actor=visit.actor, organization=visit.organization, after=revision, only=chosen_filter(visit))
    if unit:
        return link(unit.head) + filter_query(visit, inbox=1)
    return link(visit.organization, "reviews") + filter_query(visit)


def skip(visit: Visit) -> HttpResponse:
    return visit.redirect(next_address(visit, visit.revision))


def plan_context(visit: Visit, revision: Revision) -> dict[str, Any]:
    """What policy/reviews/plan.html needs."""
    operation = latest_plan(actor=visit.actor, revision=revision) if visit.unit.target else None
    if operation is None:
        return {}
    return {
        "operation": operation,
        "run": operation.run,
        "result": list_results(actor=visit.actor, run=operation.run).filter(unit=visit.unit).first(),
    }


def plan(visit: Visit) -> HttpResponse:
    revision = visit.revision
    if visit.posted is not None:
        start_operation(
            actor=visit.actor,
            organization=visit.organization,
            kind=OperationKind.PLAN,
            space=visit.space,
            unit=visit.unit,
            number=revision.number,
        )
        if not visit.in_background:
            return visit.redirect(link(revision))
    return visit.render("policy/reviews/plan.html", revision=revision, **plan_context(visit, revision))


urlpatterns = [
    route(f"{ORG}/reviews", inbox, "organization-reviews"),
    route(f"{REVISION}/next", skip, "revision-next"),
    route(f"{REVISION}/plan", plan, "revision-plan", FORM),
]
