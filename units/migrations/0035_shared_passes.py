from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import units.models.base


def note_unshared_rows(apps: Any, _editor: Any) -> None:
    """The sweeper converts them, from the last one down."""
    for name in ("TriggerResult", "RunResult"):
        last_id = apps.get_model("units", name).objects.aggregate(last=models.Max("pk"))["last"]
        if last_id:
            apps.get_model("units", "UnsharedRows").objects.create(model=name, last_id=last_id)


class Migration(migrations.Migration):
    dependencies = [
        ("units", "0034_blame_checkpoints"),
    ]

    operations = [
        migrations.CreateModel(
            name="UnsharedRows",
            fields=[
                ("model", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("last_id", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="TriggerSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64)),
                (
                    "organization",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="units.organization",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RevisionCheck",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="checks", to="units.revision"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="units.run"
                    ),
                ),
                (
                    "trigger_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="units.triggerset",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.AddField(
            model_name="runresult",
            name="trigger_set",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                help_text="Holds the passes that `trigger_results` leaves out.",
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="units.triggerset",
            ),
        ),
        migrations.CreateModel(
            name="TriggerSetEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField()),
                ("shared", models.BooleanField()),
                ("finding", units.models.base.JSONTextField(default=dict)),
                (
                    "trigger",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="units.trigger",
                    ),
                ),
                (
                    "trigger_set",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="entries",
                        to="units.triggerset",
                    ),
                ),
            ],
            options={
                "ordering": ("id",),
            },
        ),
        migrations.AddIndex(
            model_name="triggerset",
            index=models.Index(fields=["digest"], name="trigger_sets_by_digest"),
        ),
        migrations.AddIndex(
            model_name="triggersetentry",
            index=models.Index(fields=["trigger_set", "trigger", "version", "shared"], name="entries_by_trigger"),
        ),
        migrations.RunPython(note_unshared_rows, migrations.RunPython.noop),
    ]
