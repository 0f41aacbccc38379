"""No query used the index. `AlterField` alone would copy SQLite's table to drop it."""

from django.db import migrations, models

INDEX = "units_run_unit_id_44074001"


class Migration(migrations.Migration):
    dependencies = (("units", "0039_derived_merged_heads"),)

    operations = (
        migrations.RunSQL(
            f"DROP INDEX {INDEX}",
            f"CREATE INDEX {INDEX} ON units_run (unit_id)",
            state_operations=[
                migrations.AlterField(
                    "run",
                    "unit",
                    models.ForeignKey(
                        "units.unit", models.PROTECT, null=True, blank=True, related_name="+", db_index=False
                    ),
                )
            ],
        ),
    )
