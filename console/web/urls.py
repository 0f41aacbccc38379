"""Every page's route. Each concept's module lists its own."""

from console.web import (
    accounts,
    audit,
    blame,
    changes,
    discovery,
    editor,
    files,
    functions,
    gates,
    lineage,
    members,
    new_run,
    operations,
    redactions,
    revisions,
    runs,
    search,
    spaces,
    targets,
    tokens,
    triggers,
    units,
)

app_name = "web"

urlpatterns = [
    pattern
    for concept in (
        accounts,
        gates,
        triggers,
        spaces,
        units,
        files,
        editor,
        revisions,
        blame,
        functions,
        new_run,
        runs,
        changes,
        lineage,
        search,
        targets,
        operations,
        members,
        audit,
        redactions,
        discovery,
        tokens,
    )
    for pattern in concept.urlpatterns
]
