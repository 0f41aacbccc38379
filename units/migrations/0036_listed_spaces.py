"""A run on one unit no longer lists its space. The table stays as it is."""

from typing import Any

from django.db import migrations, models


def list_own_spaces(apps: Any, editor: Any) -> None:
    run = apps.get_model("units", "Run")
    listed = run.listed_spaces.through
    unlisted = run.objects.filter(unit__isnull=False, space__isnull=False, listed_spaces=None)
    listed.objects.bulk_create(listed(run_id=pk, space_id=space) for pk, space in unlisted.values_list("pk", "space"))
    editor.connection.check_constraints()  # PostgreSQL alters no table that has checks pending.


class Migration(migrations.Migration):
    dependencies = (("units", "0035_shared_passes"),)

    operations = (
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveField(model_name="run", name="reached_spaces"),
                migrations.AddField(
                    model_name="run",
                    name="listed_spaces",
                    field=models.ManyToManyField(
                        db_table="units_run_reached_spaces",
                        help_text="See `reached_spaces`.",
                        related_name="+",
                        to="units.space",
                    ),
                ),
            ]
        ),
        migrations.RunPython(migrations.RunPython.noop, list_own_spaces),
    )
