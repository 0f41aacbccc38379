"""Failed attempts to prove who one is, kept for as long as they count against further ones."""

from django.db import models


class Attempt(models.Model):
    # A keyed digest: what people type as their name is sometimes their password.
    counter = models.CharField(max_length=64, db_index=True)
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.counter
