from typing import Any

from django.db import migrations
from django.db.models import Count, OuterRef, Q, Subquery
from django.db.models.functions import Coalesce


def fill_in(apps: Any, _editor: object) -> None:
    runs, results = apps.get_model("units", "Run").objects, apps.get_model("units", "RunResult").objects
    with_conflicts = results.filter(run=OuterRef("pk")).exclude(conflicts=[]).values("run").annotate(n=Count("*"))
    runs.filter(kind__in=["Upgrade", "Revert", "Commit"]).update(
        conflicted=Coalesce(Subquery(with_conflicts.values("n")), 0)
    )

    revisions = apps.get_model("units", "Revision").objects
    heads_then = revisions.filter(unit=OuterRef("unit"), created_at__lte=OuterRef("created_at")).order_by("-number")
    apps.get_model("units", "UpgradeConflict").objects.update(
        since_number=Coalesce(Subquery(heads_then.values("number")[:1]), 0)
    )

    # Spring's separators now divide a properties file into documents, and in Env a backslash can escape a command.
    read_otherwise = {"AppConfig/Properties": ("#---", "!---"), "AppConfig/Env": ("\\$", "\\`")}
    for toolchain, signs in read_otherwise.items():
        holds_one = Q(*(("unit__head_revision__text__contains", sign) for sign in signs), _connector=Q.OR)
        apps.get_model("units", "Projection").objects.filter(holds_one, unit__toolchain=toolchain).update(outdated=True)


class Migration(migrations.Migration):
    dependencies = [("units", "0004_conflicts_and_findings")]

    operations = [migrations.RunPython(fill_in, migrations.RunPython.noop)]
