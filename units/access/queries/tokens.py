"""Reading and checking API tokens."""

from collections.abc import Iterable
from uuid import UUID

from django.db.models import OuterRef, Prefetch, Q, QuerySet, Subquery
from django.utils import timezone

from units.access.queries.roles import require_in_organization
from units.common.lookup import find
from units.models import Actor, Organization, Role, Space, Token, TokenUse
from units.models.prepared import prepared


def list_tokens(*, actor: Actor) -> QuerySet[Token]:
    """The actor's own, each with `shut_outs`. A scoped token sees only itself and those that descend from it."""
    tokens = Token.objects.filter(user=actor.person)
    if actor.token and actor.token.is_scoped:
        tokens = tokens.filter(pk__in=[each.pk for each in family_of(actor.token)])
    ended = TokenUse.objects.exclude(shut_out_at=None).select_related("organization").order_by("organization__slug")
    return _shown(tokens).prefetch_related(Prefetch("uses", ended, to_attr="shut_outs"))


def get_token(*, actor: Actor, token_id: UUID | str) -> Token:
    return find(list_tokens(actor=actor), "token", pk=token_id)


def list_members_tokens(*, actor: Actor, organization: Organization) -> QuerySet[Token]:
    """For admins: the tokens that reach the organization or once did, each with `used_here_at` and `shut_out_at`."""
    require_in_organization(actor, organization, Role.ADMIN)
    here = TokenUse.objects.filter(token=OuterRef("pk"), organization=organization)
    tokens = Token.objects.filter(
        Q(organization=None) | Q(organization=organization), user__memberships__organization=organization
    )
    return _shown(tokens).annotate(
        used_here_at=Subquery(here.values("last_used_at")), shut_out_at=Subquery(here.values("shut_out_at"))
    )


def list_reaching_tokens(*, actor: Actor, organization: Organization) -> QuerySet[Token]:
    """Those of `list_members_tokens` that work there now."""
    tokens = list_members_tokens(actor=actor, organization=organization)
    return working(tokens).filter(Q(shut_out_at=None), user__is_active=True)


def get_members_token(*, actor: Actor, organization: Organization, token_id: UUID | str) -> Token:
    return find(list_members_tokens(actor=actor, organization=organization), "token", pk=token_id)


def working(tokens: QuerySet[Token]) -> QuerySet[Token]:
    return tokens.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()), revoked_at=None)


def family_of(token: Token) -> list[Token]:
    """The token, and those that descend from it."""
    family, generation = [], [token]
    while generation:
        family += generation
        generation = list(Token.objects.filter(parent__in=generation))
    return family


def name_spaces(actor: Actor, tokens: Iterable[Token]) -> None:
    """Give each token for some spaces `space_slugs`: those of them that exist, and that the actor can see."""
    confined = [token for token in tokens if token.space_ids is not None]
    spaces = Space.objects.undeleted().open_to(actor).filter(pk__in={pk for each in confined for pk in each.spaces})
    slugs = dict(spaces.values_list("pk", "slug"))
    for token in confined:
        token.space_slugs = sorted(slugs[pk] for pk in token.spaces if pk in slugs)


def authenticate(secret: str) -> Token | None:
    """The token with this secret, unless it is revoked or expired or its user is disabled."""
    return next((token for token in _with_digest(Token.digest_of(secret)) if token.is_active), None)


@prepared
def _with_digest(digest: str) -> QuerySet[Token]:
    return Token.objects.select_related("user").filter(digest=digest, user__is_active=True)


def _shown(tokens: QuerySet[Token]) -> QuerySet[Token]:
    return tokens.select_related("user", "parent", "maker", "organization").order_by("-created_at")
