"""Who acts."""

from dataclasses import dataclass
from typing import Any

from django.db import models

from units.models.token import Token
from units.models.user import User


class Ground(models.TextChoices):
    """Why Hedgerow acted when no person's request told it to."""

    COMMAND = "Command", "a server command"
    SCHEDULE = "Schedule", "a schedule"
    TRIGGER = "Trigger", "a trigger"
    LINK = "Link", "a link"
    POLICY = "Policy", "a promotion policy"
    SIGN_ON = "SignOn", "single sign-on"


@dataclass(frozen=True)
class Actor:
    """A person or a service account, with the token used if any, or Hedgerow itself on a stated ground.

    With both a user and a ground, Hedgerow acts with that user's rights, as a link does with its maker's.
    Without a user, an actor holds no role anywhere.
    """

    user: User | None = None
    token: Token | None = None
    ground: str = ""

    def __str__(self) -> str:
        return self.user.username if self.user else Ground(self.ground).label

    def as_fields(self) -> dict[str, Any]:
        """For making an `Attributed` row."""
        return {"user": self.user, "token": self.token, "ground": self.ground}

    @property
    def user_id(self) -> int | None:
        return self.user.pk if self.user else None

    @property
    def is_service_account(self) -> bool:
        return self.user is not None and self.user.is_service_account

    @property
    def is_scoped(self) -> bool:
        return self.token is not None and self.token.is_scoped

    @property
    def is_confined(self) -> bool:
        """Whether its token is for some spaces only."""
        return self.token is not None and self.token.space_ids is not None

    @property
    def person(self) -> User:
        """The user, for what only a person can do."""
        if self.user is None:
            raise LookupError(f"This takes a person, and the actor is {self}.")
        return self.user

    @property
    def own_rows(self) -> models.Q:
        """Selects the `Attributed` rows that it sees for having made them; for a confined token, only its own."""
        return models.Q(token=self.token) if self.is_confined else models.Q(user=self.user)

    def made(self, row: "Attributed") -> bool:
        """Whether it has a maker's rights over the row. A scoped token has none over what its user did otherwise."""
        return self.user is not None and row.user_id == self.user_id and (not self.is_scoped or row.token == self.token)

    @property
    def through(self) -> str:
        """What acted in the user's name, such as "a link"; empty if the user did, or if there is none."""
        return Ground(self.ground).label if self.user and self.ground else ""


POLICY = Actor(ground=Ground.POLICY)


class Attributed(models.Model):
    """A row that records an actor. Load it with `select_related(*ACTOR_RELATIONS)`."""

    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False, db_column="actor_id")
    token = models.ForeignKey(Token, models.PROTECT, null=True, related_name="+", db_index=False)
    ground = models.CharField(max_length=16, blank=True)

    class Meta:
        abstract = True

    @property
    def actor(self) -> Actor:
        return Actor(self.user, self.token, self.ground)


ACTOR_RELATIONS = ("user", "token")
