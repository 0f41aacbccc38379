"""Revisions may be packed. No row is rewritten here: the sweeper packs the stored ones."""

from typing import Any

from django.db import migrations, models

from units.models.base import JSONTextField
from units.models.packed import PackedJSONField, RevisionTextField


def unpack(apps: Any, editor: Any) -> None:
    """Newest first, so that a keyframe outlasts what rests on it."""
    revisions = apps.get_model("units", "Revision").objects
    for pk in list(revisions.order_by("-number").values_list("pk", flat=True)):
        text, mutations = revisions.values_list("text", "mutations").get(pk=pk)
        revisions.filter(pk=pk).update(
            text=models.Value(str(text)), mutations=models.Value(list(mutations), JSONTextField()), keyframe=None
        )
    editor.connection.check_constraints()  # PostgreSQL alters no table that has checks pending.


class Migration(migrations.Migration):
    dependencies = (("units", "0032_results_point_to_revisions"),)

    operations = (
        migrations.AddField(
            model_name="revision",
            name="keyframe",
            field=models.PositiveIntegerField(
                help_text="The number of the revision that its text is packed against, or null if it is plain.",
                null=True,
            ),
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(condition=models.Q(keyframe=None), fields=["unit", "number"], name="revisions_to_pack"),
        ),
        # The columns keep their type, and SQLite would copy the whole table to alter them.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(model_name="revision", name="mutations", field=PackedJSONField(default=list)),
                migrations.AlterField(model_name="revision", name="text", field=RevisionTextField(blank=True)),
            ]
        ),
        migrations.RunPython(migrations.RunPython.noop, unpack),
    )
