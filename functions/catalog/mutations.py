"""Functions that compute and apply mutations."""

from typing import Annotated

from functions import api
from functions.catalog.common import builtin
from functions.engine.parameters import Param
from functions.errors import EngineError, ParseError
from functions.model.draft import Unit
from functions.mutations import patch as patching
from functions.mutations.diff import diff_resources
from functions.mutations.wire import read_mutations
from functions.toolchains.table import parse_config, parse_yaml_form

Mutations = list[api.ResourceMutation]


def _mutations(description: str) -> Param:
    return Param(description, example="[]", data_type="ResourceMutationList", parse=read_mutations)


@builtin()
def compute_mutations(
    unit: Unit,
    config_doc_list: Annotated[str, Param("The earlier text, in the unit's format", data_type="YAML")],
    function_index: Annotated[int, Param("The Index to give each mutation", example="0", name="functionIndex")],
    already_converted: Annotated[bool, Param("The earlier text is YAML already", name="alreadyConverted")] = False,
) -> list[api.ResourceMutation]:
    """List the mutations that lead from an earlier text to the unit's present data."""
    try:
        earlier = (parse_yaml_form if already_converted else parse_config)(unit.toolchain.name, config_doc_list)
    except ParseError as error:
        raise EngineError(f"argument config-doc-list: {error}") from None
    return diff_resources([*filter(unit.selects, earlier.resources)], unit.resources, function_index)


@builtin()
def patch_mutations(
    unit: Unit,
    mutation_predicates: Annotated[Mutations, _mutations("Entries whose Predicate is false are protected")],
    mutation_patch: Annotated[Mutations, _mutations("The mutations to apply")],
) -> None:
    """Apply mutations, perhaps from another unit, except where a predicate protects the value.

    An entry that cannot be applied is an error.
    """
    patching.patch(unit, mutation_predicates, mutation_patch)


@builtin()
def reset(
    unit: Unit, mutation_predicates: Annotated[Mutations, _mutations("Paths whose Predicate is true are reset")]
) -> None:
    """Set strings and integers back to placeholders, so that they are resolved again."""
    patching.reset(unit, mutation_predicates)
