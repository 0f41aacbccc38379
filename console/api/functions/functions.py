"""The function API: signatures, the path registry, and running functions on text that is not stored."""

import base64
import binascii
import json
from contextlib import suppress
from functools import partial
from typing import Any

from django.urls import path
from drf_spectacular.types import OpenApiTypes
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Endpoint, operation, page_of
from console.api.core.fields import AnyJson, Base64, Boolean, Integer, RawText, Shape, Text, TextMap, Uuid
from console.api.core.paging import whole_list
from console.api.core.problems import Problem, blaming
from functions import api, catalog
from functions.catalog import FUNCTIONS
from functions.engine.executor import Pipeline
from functions.errors import EngineError
from functions.languages.where.content import content_condition
from functions.model.draft import LiveRevision
from functions.text import encoding
from functions.toolchains.table import get_toolchain, parse_config

UNSET_ID: Any = api.UNSET_ID  # A string, as `Uuid` hands every ID to the engine.
NO_EFFECT = "Accepted for clients of ConfigHub's function API, and has no effect."
LIVE_SOURCES = ("LastReleasedRevisionNum", "LiveRevisionNum", "LastAppliedRevisionNum")


class FunctionArgument(Shape):
    ParameterName = RawText(required=False, help_text="Without it, the argument is bound by position.")
    Value = AnyJson(required=False, help_text="A string, an integer or a boolean.")
    Evaluator = RawText(required=False)


class FunctionInvocation(Shape):
    FunctionName = RawText(default="")
    Arguments = serializers.ListField(child=FunctionArgument(), default=list)
    WhereResource = RawText(required=False, help_text="A where expression. The function sees only what matches.")


class FunctionSignature(Shape):
    FunctionName = Text()
    Description = Text()
    Toolchains = serializers.ListField(child=Text())
    Parameters = serializers.ListField(child=serializers.DictField())
    RequiredParameters = Integer()
    VarArgs = Boolean()
    OutputInfo = serializers.DictField(allow_null=True)
    Mutating = Boolean()
    Validating = Boolean()
    Hermetic = Boolean()
    Idempotent = Boolean()
    FunctionType = Text()
    AttributeName = Text(required=False)
    AffectedResourceTypes = serializers.ListField(child=Text(), required=False)


class FunctionIds(Shape):
    OrganizationID = Uuid(default=UNSET_ID)
    SpaceID = Uuid(default=UNSET_ID)
    UnitID = Uuid(default=UNSET_ID)
    RevisionID = Uuid(default=UNSET_ID)


class FunctionContext(FunctionIds):
    ToolchainType = Text()
    UnitDisplayName = Text(default="")
    UnitSlug = Text(default="")
    UnitLabels = TextMap(default=dict)
    UnitAnnotations = TextMap(default=dict)
    SpaceSlug = Text(default="")
    TargetID = Uuid(default=UNSET_ID)
    BridgeWorkerID = Uuid(default=UNSET_ID)
    RevisionNum = Integer(default=0, max_value=2**63 - 1)
    New = Boolean(default=False)
    PreviousContentHash = Integer(default=0, min_value=-(2**31))
    ApprovedBy = serializers.ListField(child=Text(), default=list)


class FunctionInvocationRequest(FunctionContext):
    ConfigData = Base64(default=bytes)
    Data = RawText(required=False, help_text="The text as it is, in place of `ConfigData`.")
    LiveState = Base64(default=bytes)
    NumFilters = Integer(default=0)
    StopOnError = Boolean(default=False)
    FunctionInvocations = serializers.ListField(child=FunctionInvocation(), default=list)
    WhereResource = RawText(default="", help_text="A where expression. Every function sees only what matches.")
    CastStringArgsToScalars = Boolean(required=False, help_text=NO_EFFECT)
    CombineValidationResults = Boolean(required=False, help_text=NO_EFFECT)
    SpaceLabels = TextMap(required=False, help_text=NO_EFFECT)
    SpaceAnnotations = TextMap(required=False, help_text=NO_EFFECT)
    OtherData = AnyJson(required=False, help_text=f"The live revision, as text or base64, under `{LIVE_SOURCES[0]}`.")

    def to_internal_value(self, data: Any) -> Any:
        """In the function API, null is the zero value inside maps and lists too."""
        if isinstance(data, dict):
            data = {name: _without_nulls(self.fields.get(name), value) for name, value in data.items()}
        return super().to_internal_value(data)


def _without_nulls(field: object, value: Any) -> Any:
    if isinstance(field, TextMap) and isinstance(value, dict):
        return {key: "" if item is None else item for key, item in value.items()}
    if isinstance(field, serializers.ListField) and isinstance(value, list):
        zero: object = {} if isinstance(field.child, Shape) else ""
        return [zero if item is None else item for item in value]
    return value


class FunctionInvocationResponse(FunctionIds):
    ConfigData = Base64()
    Data = RawText(help_text="The same text, not encoded.")
    Outputs = serializers.DictField(child=Base64(), help_text="One JSON document per output type.")
    Mutations = serializers.ListField(child=serializers.DictField())
    Mutators = serializers.ListField(child=Integer())
    Success = Boolean()
    ErrorMessages = serializers.ListField(child=Text())
    Warnings = serializers.ListField(child=Text(), help_text="What a function did that may not have been meant.")


class FunctionsQuery(Shape):
    toolchain = Text(required=False)


class PathsQuery(Shape):
    toolchain = Text(default="Kubernetes/YAML")


class Functions(Endpoint):
    @operation("listFunctions", query=FunctionsQuery, reply=page_of(FunctionSignature))
    def get(self, request: Request) -> Response:
        """Every function's signature, on one page."""
        name = self.query.get("toolchain")
        with blaming("toolchain"):
            signatures = catalog.signatures(get_toolchain(name).name if name else None)
        return whole_list(signatures)


class Paths(Endpoint):
    @operation("getPaths", query=PathsQuery, reply=OpenApiTypes.OBJECT)
    def get(self, request: Request) -> Response:
        """The path registry: where each attribute lives in each type of resource."""
        with blaming("toolchain"):
            return Response(get_toolchain(self.query["toolchain"]).registry.to_json())


class Execute(Endpoint):
    @operation("execute", body=FunctionInvocationRequest, reply=FunctionInvocationResponse)
    def post(self, request: Request) -> Response:
        """Run functions on the text in the request, at once, storing nothing.

        An unknown function or a bad argument is reported in `ErrorMessages`; text that does not parse is a 400.
        """
        body = self.body
        with blaming("ToolchainType"):
            toolchain = get_toolchain(body["ToolchainType"])
        with blaming("WhereResource"):
            if body["WhereResource"]:
                content_condition(body["WhereResource"])
        with blaming("FunctionInvocations"):
            pipeline = Pipeline(
                FUNCTIONS,
                body["FunctionInvocations"],
                num_filters=body["NumFilters"],
                stop_on_error=body["StopOnError"],
                where_resource=body["WhereResource"],
            )
        with blaming("LiveState"):
            live_state, _ = encoding.decode(body["LiveState"])
        plain = body.get("Data")
        if plain and body["ConfigData"]:
            raise Problem.at("Data", "Send the text as Data or as ConfigData, not as both.")
        with blaming("Data" if plain else "ConfigData"):
            text, encoding_name = (plain, "utf-8") if plain else encoding.decode(body["ConfigData"])
            config = parse_config(toolchain.name, text)
        context: Any = {name: body[name] for name in FunctionContext._declared_fields}
        live_revision = partial(_live_revision, body.get("OtherData"))
        outcome = pipeline.run(config, context, live_state=live_state, live_revision=live_revision)
        return Response(
            {
                **{name: body[name] for name in FunctionIds._declared_fields},
                "ConfigData": _base64(encoding.encode(outcome.config.text, encoding_name)),
                "Data": outcome.config.text,
                "Outputs": {kind: _base64(json.dumps(output).encode()) for kind, output in outcome.outputs.items()},
                "Mutations": outcome.mutations,
                "Mutators": outcome.mutators,
                "Success": outcome.success,
                "ErrorMessages": outcome.errors,
                "Warnings": outcome.warnings,
            }
        )


def _live_revision(other_data: Any) -> LiveRevision | None:
    """Read only for a function that wants it, since any other accepts whatever OtherData holds."""
    if not other_data:
        return None
    found = [other_data[name] for name in LIVE_SOURCES if name in other_data] if isinstance(other_data, dict) else []
    if not (found and isinstance(found[0], str)):
        raise EngineError(f"OtherData needs the live revision as a string under {LIVE_SOURCES[0]}")
    data = found[0].encode(errors="replace")
    with suppress(binascii.Error):  # a text that holds a resource has other characters than base64's
        data = base64.b64decode(data, validate=True)
    return LiveRevision(encoding.decode(data)[0]) if data else None


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


urlpatterns = [
    path("functions", Functions.as_view()),
    path("paths", Paths.as_view()),
    path("execute", Execute.as_view()),
]
