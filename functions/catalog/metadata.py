"""Functions on labels, annotations and namespaces."""

from typing import Annotated

from functions.api import AttributeValue
from functions.catalog.common import builtin
from functions.engine.parameters import Param
from functions.linking.needs import needs
from functions.model.attributes import Attribute, read_group, write_group
from functions.model.draft import Unit
from functions.toolchains.kubernetes.references import NAMESPACE_GROUP
from functions.toolchains.kubernetes.types import TOOLCHAIN, is_cluster_scoped
from functions.values import PLACEHOLDER

LabelKey = Annotated[str, Param("The label's key", example="app.kubernetes.io/version", regexp="^.+$")]
AnnotationKey = Annotated[str, Param("The annotation's key", example="example.com/owner", regexp="^.+$")]


@builtin(TOOLCHAIN, group="label-value")
def get_label(unit: Unit, label_key: LabelKey) -> list[AttributeValue]:
    """Read a label of every resource."""
    return read_group(unit, "label-value", label_key)


@builtin(TOOLCHAIN, group="label-value")
def set_label(unit: Unit, label_key: LabelKey, label_value: Annotated[str, Param("Its value")]) -> None:
    """Set a label on every resource. Selectors and pod templates stay as they are."""
    write_group(unit, "label-value", label_key, value=label_value, create=True)


@builtin(TOOLCHAIN, group="annotation-value")
def get_annotation(unit: Unit, annotation_key: AnnotationKey) -> list[AttributeValue]:
    """Read an annotation of every resource."""
    return read_group(unit, "annotation-value", annotation_key)


@builtin(TOOLCHAIN, group="annotation-value")
def set_annotation(
    unit: Unit, annotation_key: AnnotationKey, annotation_value: Annotated[str, Param("Its value")]
) -> None:
    """Set an annotation on every resource."""
    write_group(unit, "annotation-value", annotation_key, value=annotation_value, create=True)


@builtin(TOOLCHAIN, group=NAMESPACE_GROUP)
def get_namespace(unit: Unit) -> list[AttributeValue]:
    """Read every field that names a namespace."""
    return read_group(unit, NAMESPACE_GROUP)


@builtin(TOOLCHAIN, group=NAMESPACE_GROUP)
def set_namespace(unit: Unit, namespace_name: Annotated[str, Param("The namespace", example="shop")]) -> None:
    """Set every existing field that names a namespace. Namespace objects keep their names."""
    write_group(unit, NAMESPACE_GROUP, value=namespace_name)


@builtin(TOOLCHAIN, group=NAMESPACE_GROUP)
def get_needed_namespaces(unit: Unit) -> list[AttributeValue]:
    """Read the fields that name a namespace and hold a placeholder."""
    return [need.report() for need in needs(unit, NAMESPACE_GROUP)]


@builtin(TOOLCHAIN)
def ensure_namespaces(unit: Unit) -> None:
    """Give each resource that has no namespace a placeholder for one, unless its type is cluster-scoped."""
    for resource in unit.resources:
        namespace = Attribute(resource, ("metadata", "namespace"))
        if namespace.value in (None, "") and not is_cluster_scoped(resource):
            namespace.write(PLACEHOLDER)
