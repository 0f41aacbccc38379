from django.db import migrations, models

import units.models.base


class Migration(migrations.Migration):
    dependencies = [("units", "0001_initial")]

    operations = [
        # The database knows of neither defaults nor help texts, and SQLite would copy every unit for nothing.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField(
                    model_name="claim",
                    name="key",
                    field=models.CharField(help_text="See `units.queries.discovery.claim_key`.", max_length=64),
                ),
                migrations.AlterField(
                    model_name="unit",
                    name="id",
                    field=models.UUIDField(
                        default=units.models.base.ordered_id, editable=False, primary_key=True, serialize=False
                    ),
                ),
            ]
        ),
        migrations.AddIndex(
            model_name="revision",
            index=models.Index(condition=models.Q(("redacted", True)), fields=["id"], name="redacted_revisions"),
        ),
    ]
