import django.db.models.deletion
from django.db import migrations, models

import units.models.base


class Migration(migrations.Migration):
    dependencies = [
        ("units", "0003_actors_and_waiting_runs"),
    ]

    operations = [
        migrations.AddField(
            model_name="projection",
            name="outdated",
            field=models.BooleanField(default=False, help_text="An earlier release read the text otherwise."),
        ),
        migrations.AddField(
            model_name="run",
            name="conflicted",
            field=models.PositiveIntegerField(default=0, help_text="Units in which a merge held something back."),
        ),
        migrations.AddField(
            model_name="run",
            name="found_nothing",
            field=models.PositiveIntegerField(default=0, help_text="Units in which no function found anything."),
        ),
        migrations.AddField(
            model_name="run",
            name="warned",
            field=models.PositiveIntegerField(default=0, help_text="Units on which a function gave a warning."),
        ),
        migrations.AddField(
            model_name="runresult",
            name="found_nothing",
            field=models.BooleanField(default=False, help_text="No function found anything to read or change."),
        ),
        migrations.AddField(
            model_name="runresult",
            name="idle_steps",
            field=units.models.base.JSONTextField(
                default=list, help_text="The positions of the functions that found nothing."
            ),
        ),
        migrations.AddField(
            model_name="runresult",
            name="warnings",
            field=units.models.base.JSONTextField(default=list),
        ),
        migrations.AddField(
            model_name="space",
            name="gate_conflicts",
            field=models.BooleanField(default=False, help_text="An open conflict is a gate instead of a warning."),
        ),
        migrations.AddField(
            model_name="upgradeconflict",
            name="run",
            field=models.ForeignKey(
                help_text="Which opened it.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="units.run",
            ),
        ),
        migrations.AddField(
            model_name="upgradeconflict",
            name="since_number",
            field=models.PositiveIntegerField(default=0, help_text="The unit's first revision that lacks the change."),
        ),
        migrations.AlterField(
            model_name="upgradeconflict",
            name="upstream_revision_number",
            field=models.PositiveIntegerField(help_text="The one being taken; 0 for a revert."),
        ),
        migrations.AddIndex(
            model_name="projection",
            index=models.Index(condition=models.Q(("outdated", True)), fields=["unit"], name="outdated_projections"),
        ),
    ]
