"""Every page's route. Each concept's module lists its own."""

from console.web.access import (
    accounts,
    groups,
    invitations,
    members,
    organizations,
    passwords,
    service_accounts,
    sign_on,
    space_roles,
    tokens,
)
from console.web.changesets import conversation, items, plans, review, sets
from console.web.delivery import discovery, freezes, operations, states, targets
from console.web.events import audit, feed
from console.web.functions import functions, paths, saved_functions
from console.web.home import home, palette
from console.web.lineage import conflicts, lineage
from console.web.messages import mail, webhooks
from console.web.onboarding import start
from console.web.policy import gates, reviews, rules, standing, starter, triggers, verdicts
from console.web.promotion import namesakes, pipeline
from console.web.queue import workers
from console.web.releases import health, releases, rollbacks
from console.web.runs import changes, new_run, runs
from console.web.search import bulk, fleet, saved_names, search
from console.web.sources import sources, upgrades
from console.web.store import (
    annotations,
    blame,
    editor,
    editor_panels,
    files,
    redactions,
    revisions,
    spaces,
    undeletion,
    units,
)

app_name = "web"

urlpatterns = [
    pattern
    for concept in (
        accounts,
        gates,
        pipeline,
        namesakes,
        start,
        triggers,
        standing,
        starter,
        rules,
        verdicts,
        home,
        palette,
        spaces,
        bulk,
        units,
        files,
        editor,
        editor_panels,
        reviews,
        sets,
        review,
        items,
        conversation,
        plans,
        revisions,
        blame,
        functions,
        saved_functions,
        new_run,
        runs,
        changes,
        lineage,
        conflicts,
        search,
        fleet,
        sources,
        upgrades,
        targets,
        states,
        operations,
        releases,
        health,
        rollbacks,
        freezes,
        members,
        groups,
        audit,
        feed,
        webhooks,
        mail,
        workers,
        redactions,
        discovery,
        tokens,
        service_accounts,
        annotations,
        invitations,
        organizations,
        passwords,
        sign_on,
        paths,
        saved_names,
        space_roles,
        undeletion,
    )
    for pattern in concept.urlpatterns
]
