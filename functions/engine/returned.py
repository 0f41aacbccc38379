"""Take in what a user's program or expression gave for a resource."""

from functions.api import AttributeValue
from functions.formats.json_input import expect, field
from functions.model.draft import DraftResource
from functions.model.registry import GENERAL_GROUP
from functions.values import Place, Value, same, type_name


def replace_data(resource: DraftResource, data: Value, demand: str) -> None:
    """Make this the resource's data. `demand` starts the refusal of a value that could not be one."""
    if not isinstance(data, dict) and type(data) is not type(resource.data):
        raise resource.error((), f"{demand} a {type_name(resource.data)}, not {type_name(data)}")
    resource.visited = True
    if resource.untyped:  # There, writing one key also rearranges the keys that share its prefix.
        resource.set((), data)
    else:
        _write_difference(resource, (), resource.data, data)


def _write_difference(resource: DraftResource, place: Place, old: Value, new: Value) -> None:
    """As `resource.set`, but parts that stay are passed over at the speed of C."""
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old.keys() - new.keys():
            resource.delete((*place, key))
        for key, item in new.items():
            if key not in old:
                resource.set((*place, key), item)
            elif not same(old[key], item):
                _write_difference(resource, (*place, key), old[key], item)
        return
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        changed = [index for index, item in enumerate(new) if not same(old[index], item)]
        if len(changed) == 1:  # Several may have changed places, which `set` works out.
            [index] = changed
            _write_difference(resource, (*place, index), old[index], new[index])
            return
    resource.set(place, new)


def returned_attributes(resource: DraftResource, items: Value) -> list[AttributeValue]:
    """Attribute values from a list of maps. The resource is the one at hand unless they say."""
    found = []
    for item in expect(items, list, "the list of attributes"):
        record = expect(item, dict, "each attribute")
        name, value = field(record, "ResourceName", str) or resource.name, record.get("Value")
        attribute: AttributeValue = {
            "ResourceName": name,
            "ResourceNameWithoutScope": name.rpartition("/")[2],
            "ResourceType": field(record, "ResourceType", str) or resource.type,
            "ResourceCategory": resource.category,
            "Path": field(record, "Path", str),
            "AttributeName": field(record, "AttributeName", str) or GENERAL_GROUP,
            "DataType": field(record, "DataType", str)
            or (type_name(value) if isinstance(value, str | int) else "JSON"),
            "Value": value,
            "Index": 0,
        }
        if comment := field(record, "Comment", str):
            attribute["Comment"] = comment
        found.append(attribute)
    return found
