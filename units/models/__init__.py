"""The stored records, a module per concept. They hold data and constraints; the rules are in the features."""

from units.models.actor import Actor, Ground
from units.models.approval import Approval
from units.models.attempt import Attempt
from units.models.audit import AuditEvent
from units.models.batch import Batch
from units.models.blame import BlameCheckpoint
from units.models.change_set import ChangeSet, ChangeSetStatus, Item, ItemAction, PastItem
from units.models.change_set_review import Look, Remark, Review, Stance, Viewed
from units.models.claim import Claim, Fingerprint
from units.models.comment import Comment
from units.models.conflict import UpgradeConflict
from units.models.delivery import Channel, Delivery, DeliveryStatus, Webhook, WebhookFormat
from units.models.discovery import Discovered
from units.models.event import Event, EventFragment, EventPart, EventType
from units.models.freeze import Freeze, Repeat
from units.models.function_version import FunctionKind, FunctionVersion
from units.models.group import Group, GroupMember, GroupSpaceRole
from units.models.health import HealthReport
from units.models.heartbeat import Heartbeat, ProcessKind
from units.models.invitation import Invitation, InvitationStatus
from units.models.item_plan import ItemPlan
from units.models.link import Fill, Link
from units.models.operation import Operation, OperationKind, Progress
from units.models.organization import Membership, Organization
from units.models.projection import LiveProjection, Projection
from units.models.promotion import Promotion
from units.models.redacted_value import RedactedValue
from units.models.release import Health, Pin, Release, ReleaseStatus
from units.models.repository import LocalRepository
from units.models.revision import Revision, RevisionSource
from units.models.role import Role
from units.models.rule import ApprovalRule, ItemMatch, RuleMatch
from units.models.run import Run, RunResult, RunStatus
from units.models.saved import Filter, InvocationList
from units.models.sign_on import SignOn
from units.models.source import Source, SourceFile, Sync
from units.models.space import Space, SpaceRole
from units.models.submission import Submission
from units.models.target import Target, TargetState, UnitState
from units.models.token import Token, TokenUse
from units.models.trigger import Trigger, TriggerEvent, TriggerResult
from units.models.trigger_set import RevisionCheck, TriggerSet, TriggerSetEntry, UnsharedRows
from units.models.unit import Unit
from units.models.user import User
from units.models.validation import Validation

__all__ = [
    "Actor",
    "Approval",
    "ApprovalRule",
    "Attempt",
    "AuditEvent",
    "Batch",
    "BlameCheckpoint",
    "ChangeSet",
    "ChangeSetStatus",
    "Channel",
    "Claim",
    "Comment",
    "Delivery",
    "DeliveryStatus",
    "Discovered",
    "Event",
    "EventFragment",
    "EventPart",
    "EventType",
    "Fill",
    "Filter",
    "Fingerprint",
    "Freeze",
    "FunctionKind",
    "FunctionVersion",
    "Ground",
    "Group",
    "GroupMember",
    "GroupSpaceRole",
    "Health",
    "HealthReport",
    "Heartbeat",
    "Invitation",
    "InvitationStatus",
    "InvocationList",
    "Item",
    "ItemAction",
    "ItemMatch",
    "ItemPlan",
    "Link",
    "LiveProjection",
    "LocalRepository",
    "Look",
    "Membership",
    "Operation",
    "OperationKind",
    "Organization",
    "PastItem",
    "Pin",
    "ProcessKind",
    "Progress",
    "Projection",
    "Promotion",
    "RedactedValue",
    "Release",
    "ReleaseStatus",
    "Remark",
    "Repeat",
    "Review",
    "Revision",
    "RevisionCheck",
    "RevisionSource",
    "Role",
    "RuleMatch",
    "Run",
    "RunResult",
    "RunStatus",
    "SignOn",
    "Source",
    "SourceFile",
    "Space",
    "SpaceRole",
    "Stance",
    "Submission",
    "Sync",
    "Target",
    "TargetState",
    "Token",
    "TokenUse",
    "Trigger",
    "TriggerEvent",
    "TriggerResult",
    "TriggerSet",
    "TriggerSetEntry",
    "Unit",
    "UnitState",
    "UnsharedRows",
    "UpgradeConflict",
    "User",
    "Validation",
    "Viewed",
    "Webhook",
    "WebhookFormat",
]
