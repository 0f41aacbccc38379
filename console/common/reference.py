"""The function reference, made from the signatures: the words that the pages and the manual share."""

import json
from collections.abc import Iterable, Iterator

from functions.api import FunctionParameter, FunctionSignature
from functions.model.registry import ANY_TYPE
from functions.toolchains.table import TOOLCHAINS

KINDS = ("Change", "Check", "Read")

_INTRODUCTION = """\
# Function reference

`make docs` writes this page from the functions' signatures. The console's Functions page has the same entries, with
search and a box to try each one. [Functions](functions.md) explains arguments, paths and outputs.

In a function's usage line, `[name]` is optional and `name...` takes several values.
"""


def kind(signature: FunctionSignature) -> str:
    return "Change" if signature["Mutating"] else "Check" if signature["Validating"] else "Read"


def usage(signature: FunctionSignature) -> str:
    """The parameters in order, such as `container-name [tag] value...`."""
    words = []
    for parameter in signature["Parameters"]:
        repeats = signature["VarArgs"] and parameter is signature["Parameters"][-1]
        word = parameter["ParameterName"] + ("..." if repeats else "")
        words.append(word if parameter["Required"] else f"[{word}]")
    return " ".join(words)


def toolchains(signature: FunctionSignature) -> str:
    return "All toolchains" if len(signature["Toolchains"]) == len(TOOLCHAINS) else ", ".join(signature["Toolchains"])


def resource_types(signature: FunctionSignature) -> list[str]:
    return [name for name in signature["AffectedResourceTypes"] if name != ANY_TYPE]


def accepted(parameter: FunctionParameter) -> str:
    """A parameter's type, with its choices or bounds, and its default."""
    default = f", by default {json.dumps(parameter['Default'], ensure_ascii=False)}" if "Default" in parameter else ""
    if "EnumValues" in parameter:
        return f"one of {', '.join(parameter['EnumValues'])}{default}"
    lowest = f" from {parameter['Min']}" if "Min" in parameter else ""
    highest = f" up to {parameter['Max']}" if "Max" in parameter else ""
    return parameter["DataType"] + lowest + highest + default


def markdown(signatures: Iterable[FunctionSignature]) -> str:
    ordered = sorted(signatures, key=lambda signature: signature["FunctionName"])
    blocks = [_INTRODUCTION.rstrip()]
    for name in KINDS:
        group = [signature for signature in ordered if kind(signature) == name]
        links = (f"[{each['FunctionName']}](#{each['FunctionName']})" for each in group)
        blocks += [f"## Functions that {name.lower()}", ", ".join(links)]
        blocks += [block for signature in group for block in _entry(signature)]
    return "\n\n".join(blocks) + "\n"


def _entry(signature: FunctionSignature) -> Iterator[str]:
    name, output = signature["FunctionName"], signature["OutputInfo"]
    yield f"### {name}"
    yield _code(f"{name} {usage(signature)}".strip())
    yield _prose(signature["Description"])
    yield f"{toolchains(signature)}." + (f" Output: `{output['OutputType']}`." if output else "")
    rows = [
        (_code(each["ParameterName"]), accepted(each), _prose(each["Description"]), _code(each.get("Example", "")))
        for each in signature["Parameters"]
    ]
    if rows:
        table = [("Parameter", "Type", "Meaning", "Example"), ("---",) * 4, *rows]
        yield "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in table)


def _code(text: str) -> str:
    return "`" + text.replace("\n", "\\n") + "`" if text else ""


def _prose(text: str) -> str:
    """Text that Markdown shows as it is, apart from its code spans."""
    parts = text.split("`")
    parts[::2] = [part.replace("*", "\\*").replace("<", "\\<") for part in parts[::2]]
    return "`".join(parts)
