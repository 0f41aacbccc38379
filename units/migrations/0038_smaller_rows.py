"""IDs as bytes on SQLite, fewer indexes and constraints, and no rows or columns for what another column says.

`AlterField` would copy a SQLite table for each of its fields that changes. Here each table is written once.
"""

from collections.abc import Callable, Iterator
from typing import Any

from django.db import migrations, models

from units.models.base import IdField, JSONTextField, where_set

UNINDEXED = {
    "event": ["created_at"],
    "revision": ["run", "change_set"],
    "run": ["origin", "change_set"],
    "unit": ["upstream", "target"],
}
UNCONSTRAINED = {
    "auditevent": ["user", "token", "organization", "space", "unit"],
    "revision": ["author", "run", "change_set"],
    "revisioncheck": ["revision", "run", "trigger_set"],
    "runresult": ["run", "unit"],
}


class ChangeFields(migrations.SeparateDatabaseAndState):
    """Changes the state of many fields at once. An operation for each would render the models again each time."""

    def state_forwards(self, app_label: str, state: Any) -> None:
        for (app, model), described in state.models.items():
            for name, field in described.fields.items() if app == app_label else ():
                changes = {"db_index": False} if name in UNINDEXED.get(model, ()) else {}
                changes |= {"db_constraint": False} if name in UNCONSTRAINED.get(model, ()) else {}
                kind = IdField if isinstance(field, models.UUIDField) else type(field)
                if changes or kind is IdField:
                    described.fields[name] = kind(**field.deconstruct()[3] | changes)
        vars(state).pop("apps", None)


def fields_in(apps: Any, table: dict[str, list[str]]) -> Iterator[tuple[Any, Any]]:
    for name, fields in table.items():
        model = apps.get_model("units", name)
        yield from ((model, model._meta.get_field(field)) for field in fields)


def spare_indexes(apps: Any, editor: Any) -> Iterator[tuple[Any, Any]]:
    return fields_in(apps, UNINDEXED | ({"runresult": ["run"]} if editor.connection.vendor == "postgresql" else {}))


def loosen(apps: Any, editor: Any) -> None:
    for model, field in spare_indexes(apps, editor):
        for name in editor._constraint_names(model, [field.column], index=True, unique=False):
            editor.execute(editor._delete_index_sql(model, name))
    if editor.connection.vendor == "sqlite":  # Its constraints cost little, and only a copy of the table drops one.
        respell_ids(apps, editor, bytes.fromhex)
        return
    for model, field in fields_in(apps, UNCONSTRAINED):
        for name in editor._constraint_names(model, [field.column], foreign_key=True):
            editor.execute(editor._delete_fk_sql(model, name))
    editor.execute("ALTER TABLE units_projection SET (fillfactor = 50)")


def tighten(apps: Any, editor: Any) -> None:
    for model, field in spare_indexes(apps, editor):
        editor.execute(editor._create_index_sql(model, fields=[field]))
    if editor.connection.vendor == "sqlite":
        respell_ids(apps, editor, bytes.hex)
        return
    for model, field in fields_in(apps, UNCONSTRAINED):
        editor.execute(editor._create_fk_sql(model, field, "_fk_%(to_table)s_%(to_column)s"))
    editor.execute("ALTER TABLE units_projection RESET (fillfactor)")


def respell_ids(apps: Any, editor: Any, respell: Callable[[Any], object]) -> None:
    database = editor.connection.connection
    database.create_function("respell", 1, lambda value: value and respell(value))
    for model in apps.get_app_config("units").get_models(include_auto_created=True):
        table, fields = model._meta.db_table, model._meta.local_concrete_fields
        if ids := [each.column for each in fields if holds_id(each)]:
            # Making an index afresh is far quicker than moving each of its entries.
            listed = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ? AND sql IS NOT NULL"
            indexes = dict(database.execute(listed, [table]))
            for name in indexes:
                editor.execute(f'DROP INDEX "{name}"')
            changes = ", ".join(f'"{column}" = respell("{column}")' for column in ids)
            editor.execute(f'UPDATE "{table}" SET {changes}')  # noqa: S608
            for sql in indexes.values():
                editor.execute(sql, None)


def holds_id(field: Any) -> bool:
    return holds_id(field.target_field) if field.is_relation else isinstance(field, models.UUIDField)


def spell_out(apps: Any, editor: Any) -> None:
    """Going back, store what the earlier release cannot derive."""
    run, event, part = (apps.get_model("units", name) for name in ("Run", "Event", "EventPart"))
    derived = run.objects.filter(listed_totals=models.Value("null"))
    for space_id in set(derived.values_list("space", flat=True)):
        derived.filter(space=space_id).update(listed_totals={str(space_id): 1})
    part.objects.bulk_create(
        part(event_id=pk, space_id=space_id, unit_count=count, units=units, gates=gates)
        for pk, space_id, (count, units, gates) in event.objects.exclude(space=None).values_list("pk", "space", "share")
    )
    editor.connection.check_constraints()  # PostgreSQL alters no table that has checks pending.


class Migration(migrations.Migration):
    dependencies = (("units", "0037_all_drifted_units"),)

    operations = (
        migrations.RemoveIndex("runresult", "results_by_group"),
        ChangeFields(database_operations=[migrations.RunPython(loosen, tighten)]),
        migrations.AddIndex(
            "runresult",
            models.Index(fields=["run", "group", "passed"], condition=~models.Q(group=""), name="results_by_group"),
        ),
        migrations.AddIndex("revision", where_set("run", "revisions_by_run")),
        migrations.AddIndex("revision", where_set("change_set", "revisions_by_change_set")),
        migrations.AddIndex("run", where_set("origin", "runs_by_origin")),
        migrations.AddIndex("run", where_set("change_set", "runs_by_change_set")),
        migrations.AddIndex("unit", where_set("upstream", "units_by_upstream")),
        migrations.AddIndex("unit", where_set("target", "units_by_target")),
        migrations.AddField(
            "event",
            "space",
            models.ForeignKey("units.space", models.PROTECT, null=True, related_name="+", db_index=False),
        ),
        migrations.AddField(
            "event",
            "share",
            JSONTextField(default=list, help_text="The `unit_count`, `units` and `gates` of its part in `space`."),
        ),
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveField("run", "space_totals"),
                migrations.AddField(
                    "run",
                    "listed_totals",
                    JSONTextField(default=dict, db_column="space_totals", help_text="See `space_totals`."),
                ),
            ]
        ),
        migrations.RunPython(migrations.RunPython.noop, spell_out),
    )
