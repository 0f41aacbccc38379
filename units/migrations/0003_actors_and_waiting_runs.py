from typing import Any

from django.conf import settings
from django.db import migrations, models

import units.models.base


def user_field(**options: Any) -> Any:
    return models.ForeignKey(
        settings.AUTH_USER_MODEL, models.PROTECT, related_name="+", db_column="actor_id", **options
    )


def token_field() -> Any:
    return models.ForeignKey("units.token", models.PROTECT, null=True, related_name="+", db_index=False)


def state_grounds(apps: Any, _editor: object) -> None:
    """Earlier rows imply their ground. Each keeps the user that it was stored with."""
    runs = apps.get_model("units", "Run").objects
    runs.filter(kind="Refresh", needed_role="none").update(ground="Schedule")
    runs.filter(kind="Links").update(ground="Link")
    apps.get_model("units", "AuditEvent").objects.filter(user=None).update(ground="Command")


class Migration(migrations.Migration):
    dependencies = [("units", "0002_ordered_ids")]

    operations = [
        # Fields are renamed and described anew, while their columns and constraints stay as they are.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveConstraint("link", "one_needs_link_per_pair"),
                migrations.RemoveConstraint("link", "no_link_to_itself"),
                migrations.RemoveConstraint("run", "one_run_per_idempotency_key"),
                migrations.RenameField("link", "provider", "to_unit"),
                migrations.RenameField("run", "actor", "user"),
                migrations.RenameField("auditevent", "actor", "user"),
                migrations.AlterField(
                    "link",
                    "to_unit",
                    models.ForeignKey(
                        "units.unit", models.PROTECT, related_name="incoming_links", db_column="provider_id"
                    ),
                ),
                migrations.AlterField("run", "user", user_field()),
                migrations.AlterField("auditevent", "user", user_field(null=True, db_index=False)),
                migrations.AddConstraint(
                    "link",
                    models.UniqueConstraint(
                        condition=models.Q(kind="Needs"), fields=("unit", "to_unit"), name="one_needs_link_per_pair"
                    ),
                ),
                migrations.AddConstraint(
                    "link",
                    models.CheckConstraint(condition=~models.Q(unit=models.F("to_unit")), name="no_link_to_itself"),
                ),
                migrations.AddConstraint(
                    "run",
                    models.UniqueConstraint(
                        condition=~models.Q(idempotency_key=""),
                        fields=("organization", "user", "idempotency_key"),
                        name="one_run_per_idempotency_key",
                    ),
                ),
                migrations.AlterField(
                    "run", "kind", models.CharField(help_text="A name in the table of run kinds.", max_length=32)
                ),
                migrations.AlterField(
                    "claim", "key", models.CharField(help_text="A digest of the object's identity.", max_length=64)
                ),
                migrations.AlterField(
                    "fill", "written", units.models.base.JSONTextField(help_text="The resource, keyed path and value.")
                ),
                migrations.AlterField(
                    "link",
                    "source",
                    units.models.base.JSONTextField(
                        default=dict, help_text="Of a value link: a Location in the linked unit."
                    ),
                ),
                migrations.AlterField("target", "sealed_credentials", models.TextField(help_text="Encrypted.")),
            ]
        ),
        migrations.AlterField("run", "user", user_field(null=True, db_index=False)),
        migrations.AddField("run", "ground", models.CharField(blank=True, max_length=16)),
        migrations.AddField("run", "token", token_field()),
        migrations.AddField(
            "run",
            "not_before",
            models.DateTimeField(blank=True, help_text="The time that it waits for, if any.", null=True),
        ),
        migrations.AddField("auditevent", "ground", models.CharField(blank=True, max_length=16)),
        migrations.AddField("auditevent", "token", token_field()),
        migrations.RunPython(state_grounds, migrations.RunPython.noop),
    ]
