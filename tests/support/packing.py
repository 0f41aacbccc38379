"""Revisions as an earlier release stored them, and as a failing disk leaves them."""

from django.db.models import Value

from units.models import Revision
from units.models.base import JSONTextField
from units.models.packed import Stored


def store_plain(revisions):
    for revision in revisions.all():
        plain = {"text": Value(revision.text), "mutations": Value(revision.mutations, JSONTextField())}
        Revision.objects.filter(pk=revision.pk).update(**plain, keyframe=None)


def damage(revisions, column="text"):
    """Change one character near the end of what is stored."""
    for pk, stored in revisions.values_list("pk", Stored(column)):
        spoiled = stored[:-9] + ("B" if stored[-9] == "A" else "A") + stored[-8:]
        Revision.objects.filter(pk=pk).update(**{column: Value(spoiled)})
