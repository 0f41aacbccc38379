"""Functions on labels and annotations."""

from typing import Annotated

from functions.api import AttributeValue
from functions.catalog.common import builtin
from functions.engine.parameters import Param
from functions.model.attributes import read_group, write_group
from functions.model.draft import Unit
from functions.toolchains.kubernetes.types import TOOLCHAIN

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
