"""The one place that works out which role an actor holds, in an organization or in a space.

It is written as SQL because nearly every query holds it, often several times. Built from querysets, it takes longer to
compile than to run.

The names of the roles sort from the highest to the lowest (admin, approver, editor, viewer), so `MIN` is the highest.
Each subquery has a row for each of the member's groups, or a single row if they are in none.
"""

from typing import Any
from uuid import UUID

from django.db.models import CharField, F, Func, Value

from units.models.base import IdField
from units.models.role import MEMBER_ROLES, Role
from units.models.token import Token

_MEMBER = (
    "FROM units_membership m JOIN units_user u ON u.id = m.user_id AND u.is_active "
    "LEFT JOIN units_groupmember p ON p.membership_id = m.id LEFT JOIN units_group g ON g.id = p.group_id"
)
_IN_ORGANIZATION = f"SELECT MIN(CASE WHEN NULLIF(g.role, 'none') < m.role THEN g.role ELSE m.role END) {_MEMBER}"
_IN_SPACE = (
    "SELECT MIN(CASE WHEN 'admin' IN (m.role, g.role) THEN 'admin' WHEN o.role IS NOT NULL THEN o.role "
    f"WHEN NULLIF(COALESCE(r.role, g.role), 'none') < m.role THEN COALESCE(r.role, g.role) ELSE m.role END) {_MEMBER} "
    "LEFT JOIN units_spacerole o ON o.membership_id = m.id AND o.space_id = {} "
    "LEFT JOIN units_groupspacerole r ON r.group_id = g.id AND r.space_id = {}"
)
_WHO = " WHERE m.organization_id = {} AND m.user_id = {}"
# A run keeps its token until it ends, so this is asked again at each write.
_TOKEN_WORKS = (
    " AND NOT EXISTS (SELECT 1 FROM units_token t WHERE t.id = {} AND t.revoked_at IS NOT NULL)"
    " AND m.organization_id NOT IN "
    "(SELECT organization_id FROM units_tokenuse WHERE token_id = {} AND shut_out_at IS NOT NULL)"
)


class HeldRole(Func):
    """A user's role, as far as their token allows. It is null or `none` where they hold none.

    `organization` and `space` name columns of the query, and `user` is an ID or refers to one.
    """

    output_field = CharField()

    def __init__(self, *, user: Any, organization: str, space: str = "", token: Token | None = None) -> None:
        sql = (_IN_SPACE if space else _IN_ORGANIZATION) + _WHO
        arguments = [*([F(space)] * 2 if space else []), F(organization), user]
        ceiling = Role.ADMIN
        if token:
            sql += _TOKEN_WORKS
            arguments += [_id(token.pk)] * 2
            if token.organization_id:
                sql += " AND m.organization_id = {}"
                arguments.append(_id(token.organization_id))
            if space and token.space_ids is not None:
                sql += " AND {} IN (" + ", ".join(["{}"] * len(token.spaces)) + ")"
                arguments += [F(space), *map(_id, token.spaces)]
            ceiling = token.ceiling if space else token.organization_ceiling
        super().__init__(*arguments)
        self.sql = _capped(f"({sql})", ceiling)

    def as_sql(self, compiler: Any, connection: Any, *_: Any, **__: Any) -> Any:
        compiled = [compiler.compile(argument) for argument in self.get_source_expressions()]
        sql = self.sql.format(*(text for text, _ in compiled))
        return sql, tuple(parameter for _, parameters in compiled for parameter in parameters)


def _id(value: UUID) -> Value:
    return Value(value, IdField())


def _capped(role: str, ceiling: Role) -> str:
    if ceiling == Role.ADMIN:
        return role
    cases = " ".join(f"WHEN '{each}' THEN '{each.at_most(ceiling)}'" for each in MEMBER_ROLES)
    return f"(CASE {role} {cases} END)"
