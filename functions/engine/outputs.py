"""Combine the outputs of a run's invocations into one document for each type."""

import base64
import json
from operator import itemgetter
from typing import Any

from functions.api import AttributeValue
from functions.errors import EngineError


def add_output(outputs: dict[str, Any], output_type: str, output: Any, index: int) -> None:
    if output_type == "ValidationResult":
        result = {**output, "Index": index}
        if "FailedAttributes" in result:
            result["FailedAttributes"] = _in_order(result["FailedAttributes"], index)
        outputs.setdefault(output_type, []).append(result)
    elif output_type == "AttributeValueList":
        outputs.setdefault(output_type, []).extend(_in_order(output, index))
    elif output_type in ("ResourceInfoList", "ResourceList"):
        outputs.setdefault(output_type, []).extend(output)
    elif output_type not in outputs:
        # The round trip turns a value that JSON cannot carry into this function's error, not the caller's.
        plain = base64.b64encode(output).decode() if output_type == "Opaque" else output
        outputs[output_type] = json.loads(json.dumps(plain, allow_nan=False))
    elif output_type == "YAML":
        payloads = (outputs[output_type]["Payload"], output["Payload"])
        outputs[output_type] = {"Payload": "\n---\n".join(filter(None, payloads))}
    else:
        raise EngineError(f"an earlier invocation already gave an output of type {output_type}; a run holds only one")


def _in_order(values: list[AttributeValue], index: int) -> list[AttributeValue]:
    return [
        {**value, "Index": index} for value in sorted(values, key=itemgetter("ResourceType", "ResourceName", "Path"))
    ]
