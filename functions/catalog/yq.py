"""Queries and edits in jq."""

from typing import Annotated

from functions.api import YAMLPayload
from functions.catalog.common import KeyValue, builtin
from functions.engine.parameters import Param
from functions.engine.returned import replace_data
from functions.formats.yaml.dump import to_yaml
from functions.languages import jq
from functions.model.draft import Unit

Query = Annotated[str, Param("An expression in jq", example=".spec.replicas", parse=jq.check)]
Edit = Annotated[
    str, Param("An expression in jq that gives the whole resource", example=".spec.replicas = 3", parse=jq.check)
]
_HOW_TO_EDIT = 'to edit only some values or resources, write (select(.kind == "Deployment") | .spec.replicas) = 3'


@builtin()
def yq(unit: Unit, yq_expression: Query) -> YAMLPayload:
    """Evaluate an expression over each resource, and print the results as YAML.

    The language is jq, which yq's everyday forms share. It has no access to files or the environment.
    """
    return get_yq(unit, yq_expression)


@builtin()
def get_yq(unit: Unit, yq_expression: Query, *param: KeyValue) -> YAMLPayload:
    """As yq, whose language is jq, with parameters that the expression reads as $params.key."""
    evaluated = jq.evaluate(yq_expression, dict(param), unit.resources)
    return {"Payload": "---\n".join(to_yaml(result) for _, results in evaluated for result in results)}


@builtin(also=["yq-i"])
def set_yq(unit: Unit, yq_expression: Edit, *param: KeyValue) -> None:
    """Replace each resource with an expression's one result. Only the values that differ are rewritten.

    The language is jq, not yq: write .labels["app-name"] for .labels.app-name. Parameters are strings at $params.key.
    """
    with unit.for_upsert() as target:
        for resource, results in jq.evaluate(yq_expression, dict(param), target.resources, edit=True):
            # yq would drop or multiply the resource, which a stray `select` or `.[]` seldom means.
            if len(results) != 1:
                raise resource.error(
                    (), f"the expression gave {'several results' if results else 'no result'}; {_HOW_TO_EDIT}"
                )
            replace_data(resource, results[0], "the expression must give the whole resource, which is")
