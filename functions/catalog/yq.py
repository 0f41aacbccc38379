"""Queries in jq."""

from functools import lru_cache
from typing import Annotated

from functions.api import YAMLPayload
from functions.catalog.common import KeyValue, builtin
from functions.engine.parameters import Param
from functions.formats.yaml.dump import to_yaml
from functions.languages.sandbox.client import call
from functions.limits import check_expression
from functions.model.draft import Unit


@lru_cache(maxsize=256)
def _compiles(expression: str) -> str:
    check_expression(expression)
    call("jq", expression=expression, params={}, inputs=[])
    return expression


Query = Annotated[str, Param("An expression in jq", example=".spec.replicas", parse=_compiles)]


@builtin()
def yq(unit: Unit, yq_expression: Query) -> YAMLPayload:
    """Evaluate an expression over each resource, and print the results as YAML.

    The language is jq, which yq's everyday forms share. It has no access to files or the environment.
    """
    return get_yq(unit, yq_expression)


@builtin()
def get_yq(unit: Unit, yq_expression: Query, *param: KeyValue) -> YAMLPayload:
    """As yq, whose language is jq, with parameters that the expression reads as $params.key."""
    inputs = [resource.data for resource in unit.resources]
    replies = call("jq", expression=yq_expression, params=dict(param), inputs=inputs)
    documents: list[str] = []
    for resource, (results, fault) in zip(unit.resources, replies, strict=True):
        if fault:
            raise resource.error((), fault)
        documents += map(to_yaml, results)
    return {"Payload": "---\n".join(documents)}
