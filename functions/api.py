"""The function API's wire types, spelled as they travel in JSON."""

from typing import Any, NotRequired, TypedDict

NameSet = dict[str, dict[str, Any]]  # a set travels as an object whose values are all {}
SAVED_PREFIX = "saved/"  # of the functions that an organization keeps


class FunctionArgument(TypedDict):
    ParameterName: NotRequired[str]
    Value: Any
    Evaluator: NotRequired[str]


class FunctionInvocation(TypedDict):
    FunctionName: str
    Arguments: NotRequired[list[FunctionArgument] | None]
    WhereResource: NotRequired[str]
    FunctionVersion: NotRequired[int]  # of a saved function


def versioned_name(invocation: FunctionInvocation) -> str:
    """Its function's name, which for a saved one is like `saved/NAME@3`."""
    name, version = invocation.get("FunctionName") or "", invocation.get("FunctionVersion")
    return f"{name}@{version}" if version else name


class FunctionContext(TypedDict, total=False):
    ToolchainType: str
    UnitDisplayName: str
    UnitSlug: str
    UnitID: str
    SpaceID: str
    OrganizationID: str
    UnitLabels: dict[str, str]
    UnitAnnotations: dict[str, str]
    SpaceSlug: str
    TargetID: str
    BridgeWorkerID: str
    RevisionID: str
    RevisionNum: int
    New: bool
    PreviousContentHash: int
    ApprovedBy: list[str]


UNSET_ID = "00000000-0000-0000-0000-000000000000"
EMPTY_CONTEXT: FunctionContext = {
    "ToolchainType": "",
    "UnitDisplayName": "",
    "UnitSlug": "",
    "UnitID": UNSET_ID,
    "SpaceID": UNSET_ID,
    "OrganizationID": UNSET_ID,
    "UnitLabels": {},
    "UnitAnnotations": {},
    "SpaceSlug": "",
    "TargetID": UNSET_ID,
    "BridgeWorkerID": UNSET_ID,
    "RevisionID": UNSET_ID,
    "RevisionNum": 0,
    "New": False,
    "PreviousContentHash": 0,
    "ApprovedBy": [],
}


class FunctionParameter(TypedDict):
    ParameterName: str
    Description: str
    Required: bool
    DataType: str
    Example: NotRequired[str]
    Regexp: NotRequired[str]
    Min: NotRequired[int]
    Max: NotRequired[int]
    EnumValues: NotRequired[list[str]]
    Default: NotRequired[Any]  # of a saved function's


class FunctionOutput(TypedDict):
    ResultName: str
    Description: str
    OutputType: str


class FunctionSignature(TypedDict):
    FunctionName: str
    Parameters: list[FunctionParameter]
    RequiredParameters: int
    VarArgs: bool
    OutputInfo: FunctionOutput | None
    Mutating: bool
    Validating: bool
    Hermetic: bool
    Idempotent: bool
    Description: str
    FunctionType: str
    AttributeName: NotRequired[str]
    AffectedResourceTypes: list[str]
    Toolchains: list[str]
    FunctionVersion: NotRequired[int]  # of a saved function


class ResourceInfo(TypedDict):
    ResourceName: str
    ResourceNameWithoutScope: str
    ResourceType: str
    ResourceCategory: str


class ResourceWithBody(ResourceInfo):
    ResourceBody: NotRequired[str]


class AttributeDetails(TypedDict, total=False):
    GetterInvocation: FunctionInvocation
    SetterInvocations: list[FunctionInvocation]


class AttributeValue(ResourceInfo):
    Path: str
    InLiveState: NotRequired[bool]
    Unknown: NotRequired[bool]
    AttributeName: str
    DataType: str
    Info: NotRequired[AttributeDetails]
    Value: Any
    Comment: NotRequired[str]
    Index: int


class ValidationResult(TypedDict):
    Passed: bool
    Index: int
    Details: NotRequired[list[str]]
    FailedAttributes: NotRequired[list[AttributeValue]]


class YAMLPayload(TypedDict):
    Payload: str


class MutationInfo(TypedDict):
    MutationType: str
    Index: int
    Predicate: bool
    Value: str


class ResourceMutation(TypedDict):
    Resource: ResourceInfo
    ResourceMutationInfo: MutationInfo
    PathMutationMap: dict[str, MutationInfo]
    Aliases: NotRequired[NameSet]
    AliasesWithoutScopes: NotRequired[NameSet]


def verdict(
    passed: bool, details: list[str] | None = None, failed: list[AttributeValue] | None = None
) -> ValidationResult:
    """A validating function's result. The executor fills in `Index`."""
    result: ValidationResult = {"Passed": passed, "Index": 0}
    if details:
        result["Details"] = details
    if failed:
        result["FailedAttributes"] = failed
    return result
