"""Every read, scoped to what the actor may see. `list_*` give querysets; `get_*` give one row or raise NotFound."""
