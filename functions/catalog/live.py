"""Functions that read the text and the live state together."""

from functions.api import AttributeValue
from functions.catalog.common import ResourceType, UserPath, builtin
from functions.linking.effective_values import effective_values
from functions.model.draft import Unit
from functions.model.registry import GENERAL_GROUP


@builtin(hermetic=False)
def get_effective_path(unit: Unit, resource_type: ResourceType, path: UserPath) -> list[AttributeValue]:
    """Read the values at a path: from the text where it sets them, else from the live state, marked InLiveState.

    A resource that is not live yet gives an entry marked Unknown, which is not the same as a null.
    """
    values: list[AttributeValue] = []
    for each in effective_values(unit, unit.of_type(resource_type), path):
        values += [found.report() for found in each.found]
        if each.unknown:
            values.append(
                {
                    **each.resource.info(),  # type: ignore[typeddict-item]
                    "Path": path.text,
                    "AttributeName": GENERAL_GROUP,
                    "DataType": "JSON",
                    "Value": None,
                    "InLiveState": True,
                    "Unknown": True,
                    "Index": 0,
                }
            )
    return values
