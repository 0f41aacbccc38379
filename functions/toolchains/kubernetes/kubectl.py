"""A check has to pass on what kubectl would send, too."""

from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.pitfalls import kubectl_reading
from functions.model.projection import ProjectedResource
from functions.model.resource import Resource


def as_kubectl_reads(resource: Resource) -> ProjectedResource | None:
    """None if that cannot differ from the resource's own data, which it does only where a `<<` is written."""
    document = resource.document
    data = kubectl_reading(document, resource.place) if isinstance(document, YamlDocument) else resource.data
    if data is resource.data:
        return None
    return ProjectedResource(resource.type, resource.name, resource.short_name, resource.category, data)
