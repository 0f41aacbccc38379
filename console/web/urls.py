"""Every page's route. Each concept's module lists its own."""

from console.web import (
    accounts,
    audit,
    changes,
    editor,
    files,
    functions,
    members,
    new_run,
    revisions,
    runs,
    spaces,
    tokens,
    units,
)

app_name = "web"

urlpatterns = [
    pattern
    for concept in (
        accounts,
        spaces,
        units,
        files,
        editor,
        revisions,
        functions,
        new_run,
        runs,
        changes,
        members,
        audit,
        tokens,
    )
    for pattern in concept.urlpatterns
]
