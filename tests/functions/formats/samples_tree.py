"""Seeded random TOML and HCL texts in many layouts, and independent readers that give their roots."""

import json
import re
import tomllib
from itertools import count

import hcl2

TOML, HCL = "AppConfig/TOML", "OpenTofu/HCL"

_TOML_SCALARS = [
    *("1", "-7", "1_000", "0x1F", "2.50", "1e3", "true", "false", "2024-01-05", '""', '"café ☕"', "'C:\\dir'"),
    *('"a \\"b\\" # c"', '"""\nfirst\n  second\n"""', "'''raw\n[text]'''", '"""one \\\n   two"""'),
]
_HCL_SCALARS = [
    *("1", "7", "2.5", "true", "false", "null", '""', '"café ☕"', '"a \\"b\\" # c"', '"${var.prefix}-db"'),
    *("var.zone", "local.names[0]", "max(1, var.size)", '"$${HOME}"'),
]


def _comment(rng, marks=("#",)):
    return rng.choice(["", "", "", f" {rng.choice(marks)} naïve note", f"   {rng.choice(marks)} x = 1"])


def _saved(rng, lines):
    text = "".join(f"{line}\n" for line in lines)
    text = text.removesuffix("\n") if rng.random() < 0.2 and not text.endswith("EOT\n") else text
    return rng.choice(["", "", "", "\ufeff"]) + text.replace("\n", rng.choice(["\n", "\n", "\r\n"]))


def _array(rng, items, margin):
    if not items or rng.random() < 0.5:
        return f"[{', '.join(items)}]"
    commas = [","] * (len(items) - 1) + [rng.choice([",", ""])]
    lines = [f"{margin}  {item}{comma}{_comment(rng)}\n" for item, comma in zip(items, commas, strict=True)]
    return f"[\n{''.join(lines)}{margin}]"


def _toml_keys(rng, names):
    """Plain, quoted and dotted keys, where several may share a prefix."""
    shared = f"d{next(names)}"
    forms = ["k{}", "k{}", "k{}", '"é.{}"', shared + ".k{}", shared + ".deep.k{}"]
    return [rng.choice(forms).format(next(names)) for _ in range(rng.randrange(4))]


def _toml_value(rng, names, depth=0):
    roll = rng.random()
    if depth > 1 or roll < 0.65:
        return rng.choice(_TOML_SCALARS)
    if roll < 0.85:
        return _array(rng, [_toml_value(rng, names, depth + 1) for _ in range(rng.randrange(4))], "")
    return "{ " + ", ".join(f"{key} = {_toml_value(rng, names, depth + 1)}" for key in _toml_keys(rng, names)) + " }"


def toml_text(rng):
    names, lines, margin = count(), [], rng.choice(["", "", "  ", "\t"])
    headers = [
        "[a]",
        "[a.b]",
        "[a.b.c]",
        "[x.y.z]",
        "[x.w]",
        '["q r"]',
        "[[t]]",
        "[[t]]",
        "[[t]]",
        "[[a.u]]",
        "[[a.u]]",
    ]
    chosen = rng.sample(headers, rng.randrange(6))
    if "[[t]]" in chosen:
        chosen += rng.sample(["[t.sub]", "[[t.inner]]", "[[t.inner]]"], rng.randrange(3))
    for header in ["", *chosen]:
        if header:
            lines += [*rng.choice([[], [""], ["", "# about it"]]), header + _comment(rng)]
        for key in _toml_keys(rng, names):
            lines += rng.choice([[], [], [], [""], ["# k = 0"]])
            lines.append(f"{margin}{key}{rng.choice([' = ', '=', '   = '])}{_toml_value(rng, names)}{_comment(rng)}")
    return _saved(rng, lines)


def _hcl_value(rng, names, margin, depth=0):
    roll = rng.random()
    if depth > 1 or roll < 0.6:
        return rng.choice(_HCL_SCALARS)
    items = [_hcl_value(rng, names, margin + "  ", depth + 1) for _ in range(rng.randrange(4))]
    if roll < 0.8:
        return _array(rng, items, margin)
    pairs = [rng.choice(["k{} = ", "k{} = ", '"a/{}" = ', "k{}: "]).format(next(names)) + item for item in items]
    if roll < 0.88:
        return "{ " + ", ".join(pairs) + " }"
    comma = rng.choice(["", "", ","])
    return "{\n" + "".join(f"{margin}  {pair}{comma}{_comment(rng)}\n" for pair in pairs) + margin + "}"


def _hcl_attribute(rng, names, margin):
    if rng.random() < 0.1:
        return f"{margin}k{next(names)} = <<EOT\necho ${{var.word}}\n  k = 1\nEOT"
    start = f"{margin}k{next(names)}{rng.choice([' = ', '   = '])}"
    return start + _hcl_value(rng, names, margin) + _comment(rng, ("#", "//"))


def _hcl_block(rng, names, header, margin, step):
    if rng.random() < 0.2:
        return [f"{margin}{header} " + rng.choice(["{}", f"{{ k{next(names)} = 1 }}"]) + _comment(rng)]
    lines = [f"{margin}{header} {{{_comment(rng)}"]
    for _ in range(rng.randrange(5)):
        lines += rng.choice([[], [], [], [""], [f"{margin}{step}/* k = 0 */"]])
        if len(margin) < 2 * len(step) and rng.random() < 0.3:
            lines += _hcl_block(rng, names, rng.choice(["rule", "rule", 'dynamic "port"']), margin + step, step)
        else:
            lines.append(_hcl_attribute(rng, names, margin + step))
    return [*lines, margin + "}"]


def hcl_text(rng):
    names, step = count(), rng.choice(["  ", "  ", "    ", "\t"])
    lines = [_hcl_attribute(rng, names, "") for _ in range(rng.choice([0, 0, 0, 2]))]
    for _ in range(rng.randrange(1, 4)):
        header = rng.choice(['resource "disk" "n{}"', 'data "image" "n{}"', 'variable "n{}"', 'module "n{}"'])
        lines += rng.choice([[], [""], ["", "# about it"]])
        lines += _hcl_block(rng, names, header.format(next(names)), "", step)
    return _saved(rng, lines)


def read_toml(text):
    return [json.loads(json.dumps(tomllib.loads(text.removeprefix("\ufeff")), default=str))]


def _from_hcl2(value):
    """python-hcl2 gives strings as their source, and expressions inside "${}"."""
    if isinstance(value, dict):
        return {_from_hcl2(key): _from_hcl2(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(_from_hcl2, value)]
    if isinstance(value, str) and (heredoc := re.fullmatch(r'"?<<EOT\n(.*)EOT"?', value, re.DOTALL)):
        return heredoc[1]
    return json.loads(value) if isinstance(value, str) and value.startswith('"') else value


def _labelled(block):
    """The labels and the body of a block, or nothing for another value."""
    labels = []
    while isinstance(block, dict) and "__is_block__" not in block and len(block) == 1:
        [(label, block)] = block.items()
        labels.append(label)
    return (labels, block) if isinstance(block, dict) and "__is_block__" in block else None


def _is_blocks(value):
    return isinstance(value, list) and value and _labelled(value[0])


def _hcl_body(block):
    labels, body = _labelled(block)
    data = {key: [*map(_hcl_body, item)] if _is_blocks(item) else item for key, item in body.items()}
    del data["__is_block__"]
    identity = dict(zip(("block_name", "block_type"), reversed(labels), strict=False))
    return data | {"confighub": identity} if labels else data


def read_hcl(text):
    text = text.removeprefix("\ufeff").replace("\r\n", "\n") + "\n"
    options = hcl2.SerializationOptions(with_comments=False)
    tree = _from_hcl2(hcl2.loads(text, serialization_options=options))
    loose = {key: value for key, value in tree.items() if not _is_blocks(value)}
    blocks = {key: iter(value) for key, value in tree.items() if key not in loose}
    identity = {"block_category": "", "block_type": "attributes", "block_name": "singleton"}
    roots = [{"confighub": identity, **loose}] if loose else []
    # The library groups blocks by keyword, so their order comes from the text.
    for keyword in re.findall(r'^(\w+) (?:"[^"]*" )*\{', text, re.MULTILINE):
        data = _hcl_body(next(blocks[keyword]))
        identity = {"block_category": keyword, "block_type": keyword, "block_name": "singleton"}
        roots.append(data | {"confighub": identity | data.get("confighub", {})})
    return roots


GENERATORS = {TOML: toml_text, HCL: hcl_text}
READERS = {TOML: read_toml, HCL: read_hcl}
