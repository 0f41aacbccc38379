"""Give the resources that arrived in a merge their upstream spelling."""

from collections.abc import Sequence
from contextlib import suppress

from functions.errors import ParseError
from functions.formats.splices import Splices
from functions.formats.yaml.document import YamlDocument
from functions.model.config import Config
from functions.model.resource import Resource
from functions.text.lines import bare_lines
from functions.toolchains.table import parse_config
from functions.values import canonical, same


def respell(merged: Config, arrived: Sequence[Resource]) -> Config:
    """A YAML map brings its own text along. In other formats it is written afresh, without alignment or comments."""
    if not arrived or isinstance(merged.document, YamlDocument):
        return merged
    waiting = {canonical(resource.data): resource for resource in arrived}
    splices, searched = Splices(merged.text), 0
    for resource in merged.resources:
        written = resource.source().strip()
        if (start := merged.text.find(written, searched)) < 0:
            continue
        searched = start + len(written)
        if theirs := waiting.pop(canonical(resource.data), None):
            splices.replace_exactly(start, searched, splices.eol.join(bare_lines(theirs.source().strip())))
    with suppress(ParseError):
        result = parse_config(merged.toolchain.name, splices.result())
        if same(result.document.roots, merged.document.roots):
            return result
    return merged
