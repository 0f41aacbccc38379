"""Hands the lower features what the higher ones add to them, once at start-up. So imports only ever point down."""

from units.access.services.role_changes import AFTER_ROLE_CHANGE
from units.changesets import kinds as changesets
from units.changesets.services.checks import follow_live_revisions, follow_units, queue_due_checks
from units.changesets.services.news import request_group_for_sets, request_reviews_after
from units.delivery import kinds as delivery
from units.delivery.jobs.schedule import queue_due_refreshes
from units.delivery.services.destinations import follow_destinations
from units.events.outbox import AFTER_EVENT
from units.events.upkeep import tend_events
from units.lineage import kinds as lineage
from units.lineage.services.conflicts import drop_moot_conflicts
from units.lineage.services.links import queue_links_after
from units.messages.jobs.mail import send_mail
from units.messages.jobs.sending import SENDERS
from units.messages.jobs.webhooks import send_to_webhook
from units.messages.services.deliveries import prune_tests, queue_for_webhooks
from units.messages.services.mail import queue_mail
from units.models import Channel
from units.onboarding import kinds as onboarding
from units.policy.queries.where_fields import UNIT_FIELDS
from units.policy.services.checks import recheck_after
from units.policy.services.news import announce_write, request_group_for_heads
from units.policy.services.old_results import share_old_passes
from units.policy.services.reassessment import after_policy_change, after_role_change
from units.policy.services.rule_matches import AFTER_RULE_CHANGE, digest_revisions, match_histories, match_rules_after
from units.promotion import kinds as promotion
from units.promotion.jobs.policy import follow_policies
from units.promotion.jobs.rollbacks import roll_back_degraded
from units.queue.kinds import KINDS
from units.queue.periodic import PERIODIC_JOBS
from units.queue.services import queue_due_runs
from units.queue.sweep import sweep
from units.releases import kinds as releases
from units.releases.jobs.health import follow_rollouts
from units.runs import kinds as runs
from units.runs.jobs.pruning import prune_for_a_while
from units.search.queries.where_fields import ADDED_UNIT_FIELDS
from units.sources import kinds as sources
from units.sources.jobs.schedule import queue_due_syncs
from units.store import kinds as store
from units.store.services.after_write import AFTER_WRITE, BEFORE_WRITE
from units.store.services.blame import queue_checkpoints_after, queue_missing_checkpoints
from units.store.services.packing import pack_history_for_a_while
from units.store.services.projections import project_live_revisions, rebuild_outdated


def wire() -> None:
    BEFORE_WRITE[:] = [digest_revisions]
    AFTER_WRITE[:] = [
        follow_destinations,
        after_policy_change,
        match_rules_after,
        recheck_after,
        drop_moot_conflicts,
        queue_links_after,
        follow_units,
        follow_live_revisions,
        announce_write,
        request_reviews_after,
        queue_checkpoints_after,
    ]
    AFTER_ROLE_CHANGE[:] = [after_role_change]
    AFTER_RULE_CHANGE[:] = [request_group_for_heads, request_group_for_sets]
    AFTER_EVENT[:] = [queue_for_webhooks, queue_mail]
    SENDERS[Channel.WEBHOOK] = send_to_webhook
    SENDERS[Channel.MAIL] = send_mail
    PERIODIC_JOBS[:] = [
        sweep,
        queue_due_runs,
        follow_rollouts,
        roll_back_degraded,
        queue_due_refreshes,
        queue_due_syncs,
        queue_due_checks,
        follow_policies,
        rebuild_outdated,
        match_histories,
        project_live_revisions,
        share_old_passes,
        tend_events,
        prune_for_a_while,
        prune_tests,
        pack_history_for_a_while,
        queue_missing_checkpoints,
    ]
    KINDS.update(
        (kind.name, kind)
        for feature in (runs, changesets, lineage, delivery, releases, sources, promotion, onboarding, store)
        for kind in feature.RUN_KINDS
    )
    ADDED_UNIT_FIELDS.update(UNIT_FIELDS)
