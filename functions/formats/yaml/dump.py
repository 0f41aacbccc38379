"""Write a value as a YAML text of its own, for outputs and mutations."""

import io
import json
from functools import lru_cache

from ruamel.yaml import YAML
from ruamel.yaml.nodes import ScalarNode
from ruamel.yaml.representer import SafeRepresenter

from functions.formats.yaml.scalars import can_be_block, can_be_plain, write_scalar
from functions.values import Value

_LONGEST_REMEMBERED = 4096


class _Representer(SafeRepresenter):
    """Quotes whatever any dialect of YAML would take for another type."""

    def represent_text(self, text: str) -> ScalarNode:
        style = "|" if "\n" in text and can_be_block(text) else None if can_be_plain(text) else '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style=style)

    def represent_decimal(self, number: float) -> ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:float", write_scalar(number))


_Representer.add_representer(str, _Representer.represent_text)
_Representer.add_representer(float, _Representer.represent_decimal)


def to_yaml(value: Value) -> str:
    """Block style, in the value's own key order, ending in a line break."""
    if not isinstance(value, dict | list):
        return write_scalar(value) + "\n"
    # A fleet change writes the same small fragment again and again.
    key = json.dumps(value)
    return (_dump if len(key) <= _LONGEST_REMEMBERED else _dump.__wrapped__)(key)


@lru_cache(maxsize=256)
def _dump(as_json: str) -> str:
    yaml = YAML(typ="safe", pure=True)
    yaml.Representer = _Representer
    yaml.default_flow_style = False
    yaml.sort_base_mapping_type_on_output = False  # type: ignore[assignment]
    yaml.width = 2**30
    out = io.StringIO()
    yaml.dump(json.loads(as_json), out)
    return out.getvalue().removesuffix("...\n") if out.getvalue().endswith("\n...\n") else out.getvalue()
