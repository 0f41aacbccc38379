"""Functions on the number of replicas."""

from typing import Annotated

from functions.api import AttributeValue
from functions.attributes import read_group, write_group
from functions.draft import Unit
from functions.function import function
from functions.kubernetes.types import TOOLCHAIN
from functions.parameters import Param


@function(TOOLCHAIN, group="replicas")
def get_replicas(unit: Unit) -> list[AttributeValue]:
    """Read the replicas of each Deployment, ReplicaSet and StatefulSet."""
    return read_group(unit, "replicas")


@function(TOOLCHAIN, group="replicas")
def set_replicas(unit: Unit, replicas: Annotated[int, Param("How many pods to run", example="3", minimum=0)]) -> None:
    """Set the replicas of each Deployment, ReplicaSet and StatefulSet."""
    write_group(unit, "replicas", value=replicas, create=True)
