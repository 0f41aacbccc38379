"""Filters and invocation lists that an organization keeps for reuse."""

from django.db import models
from django.utils import timezone

from units.models.base import NAME_LENGTH, SLUG_LENGTH, JSONTextField, Record
from units.models.organization import Organization
from units.models.user import User


class SavedRecord(Record):
    organization = models.ForeignKey(Organization, models.PROTECT, related_name="+", db_index=False)
    slug = models.CharField(max_length=SLUG_LENGTH)
    display_name = models.CharField(max_length=NAME_LENGTH, blank=True)
    author = models.ForeignKey(User, models.PROTECT, related_name="+", help_text="Who saved it last.")
    updated_at = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True
        constraints = (models.UniqueConstraint(fields=["organization", "slug"], name="one_%(class)s_per_slug"),)

    def __str__(self) -> str:
        return self.slug

    @classmethod
    def noun(cls) -> str:
        return str(cls._meta.verbose_name)


class Filter(SavedRecord):
    """A selection of units."""

    where = models.TextField(blank=True)
    where_data = models.TextField(blank=True)
    resource_type = models.TextField(blank=True)


class InvocationList(SavedRecord):
    """The steps of a run."""

    invocations = JSONTextField(default=list)
    num_filters = models.PositiveIntegerField(default=0)
    stop_on_error = models.BooleanField(default=False)
