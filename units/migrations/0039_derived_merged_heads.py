"""An item no longer names the head that its merge left. That follows from the revisions of the merge's run."""

from typing import Any

from django.db import migrations
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Coalesce


def name_heads(apps: Any, editor: Any) -> None:
    revisions = apps.get_model("units", "Revision").objects.filter(unit=OuterRef("unit_key")).order_by("-number")
    for change_set in apps.get_model("units", "ChangeSet").objects.filter(status="Merged"):
        written = Subquery(revisions.filter(run=change_set.merge_run_id).values("pk")[:1])
        change_set.items.exclude(action="Delete").update(revision=Coalesce(written, "base"))


class Migration(migrations.Migration):
    dependencies = [("units", "0038_smaller_rows")]

    operations = [
        migrations.RunPython(migrations.RunPython.noop, name_heads),
        migrations.RemoveField(model_name="item", name="revision"),
    ]
