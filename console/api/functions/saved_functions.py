"""An organization's functions: the catalog's, and the Starlark programs that it has saved."""

from typing import Any

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import AnyJson, Boolean, Integer, RawText, Shape, Text
from console.api.core.paging import PageQuery, page, whole_list
from console.api.core.problems import Problem, blaming
from console.api.core.selection import SelectionFields, take_selection
from console.api.functions.functions import FunctionArgument, FunctionInvocation, FunctionSignature, FunctionsQuery
from console.common.scope import FUNCTION, ORG
from functions.toolchains.table import get_toolchain
from units import models
from units.functions.drafts import draft_version
from units.functions.queries import Library, get_version, list_versions
from units.functions.services import create_function, delete_function, update_function
from units.runs.queries.trials import try_draft
from units.store.queries.units import get_unit

KIND = "`Change` edits `r`, `Check` defines `validate(r)`, and `Read` defines `extract(r)`."


class OrganizationInvocation(FunctionInvocation):
    FunctionVersion = Integer(required=False, help_text="Of a saved function. Default: the latest, which is then kept.")


class OrganizationSignature(FunctionSignature):
    FunctionVersion = Integer(required=False, help_text="The latest version of a saved function.")


class SavedParameter(Shape):
    ParameterName = Text(help_text="Its key in the program's `params`.")
    DataType = Text(required=False, help_text="`string` (the default), `int`, `bool` or `enum`.")
    Description = Text(required=False)
    Required = Boolean(required=False, help_text="Default: true, unless it has a `Default`.")
    Default = AnyJson(required=False, help_text="Without one, a parameter that is left out is `None`.")
    Example = Text(required=False)
    EnumValues = serializers.ListField(child=Text(), required=False)
    Regexp = Text(required=False, help_text="What a string must match as a whole.")
    Min = Integer(required=False, min_value=-(2**63), max_value=2**63 - 1)
    Max = Integer(required=False, min_value=-(2**63), max_value=2**63 - 1)


class SavedFunction(Shape):
    FunctionName = Text(source="name")
    FunctionVersion = Integer(source="number")
    Slug = Text(source="slug")
    Kind = Text(source="kind", help_text=KIND)
    Description = Text(source="description")
    Program = RawText(source="program")
    Parameters = SavedParameter(source="parameters", many=True)
    Toolchains = serializers.ListField(source="toolchains", child=Text(), help_text="Empty for all of them.")
    Author = Text(source="author.username")
    Redacted = Boolean(source="redacted", help_text="A value in it was redacted, so it no longer runs.")
    CreatedAt = serializers.DateTimeField(source="created_at")
    DeletedAt = serializers.DateTimeField(source="deleted_at", allow_null=True)


class Definition(Shape):
    Kind = Text(source="kind", help_text=KIND)
    Program = RawText(source="program", help_text="In Starlark.")
    Description = Text(source="description", required=False)
    Parameters = serializers.ListField(source="parameters", child=SavedParameter(), required=False)
    Toolchains = serializers.ListField(source="toolchains", child=Text(), required=False, help_text="Default: all.")


class NewSavedFunction(Definition):
    Slug = Text(source="slug", help_text="The function is called `saved/` and this.")


class SavedFunctionChanges(Definition):
    Kind = Text(source="kind", required=False, help_text="It cannot change.")
    Program = RawText(source="program", required=False)
    BaseVersion = Integer(source="base", required=False, help_text="Refuse with 409 unless this is the latest.")


class FunctionTrialRequest(Definition, SelectionFields):
    Arguments = serializers.ListField(child=FunctionArgument(), default=list)
    Space = Text(required=False)
    Unit = Text(required=False, help_text="One unit of `Space`.")


class TriedUnit(Shape):
    Space = Text(source="unit.space.slug")
    Unit = Text(source="unit.slug")
    RevisionNum = Integer(source="unit.head_number")
    Error = RawText(source="error")
    Line = Integer(source="line", allow_null=True, help_text="The error's line in the program.")
    Diff = RawText(source="diff")
    Passed = Boolean(source="passed", allow_null=True)
    Outputs = AnyJson(source="outputs")
    Warnings = serializers.ListField(source="warnings", child=RawText())
    Printed = serializers.ListField(source="printed", child=RawText(), help_text="What the program printed.")


class FunctionTrial(Shape):
    Total = Integer(source="total", help_text="Units that match. The first HEDGEROW_INTERACTIVE_UNITS are tried.")
    Results = TriedUnit(source="results", many=True)


class OrganizationFunctions(Scoped):
    @operation("listOrganizationFunctions", query=FunctionsQuery, reply=page_of(OrganizationSignature))
    def get(self, request: Request) -> Response:
        """The signatures of the saved functions and then of the catalog's, on one page."""
        library, name = Library(self.actor, self.organization), self.query.get("toolchain")
        with blaming("toolchain"):
            return whole_list(library.signatures(get_toolchain(name).name if name else None))

    @operation("createSavedFunction", body=NewSavedFunction, reply=SavedFunction, status=201)
    def post(self, request: Request) -> Response:
        """A program that does not compile is 400, with its `Line`."""
        version = create_function(actor=self.actor, organization=self.organization, **self.body)
        return Response(SavedFunction(version).data, 201)


class TryFunction(Scoped):
    @operation("trySavedFunction", body=FunctionTrialRequest, reply=FunctionTrial)
    def post(self, request: Request) -> Response:
        """Run a program that is not saved on a few stored units, at once, storing nothing."""
        space, slug, arguments = self.take_space(), self.body.pop("Unit", None), self.body.pop("Arguments")
        if slug is not None and space is None:
            raise Problem.at("Space", "Space is needed with Unit.")
        unit = get_unit(actor=self.actor, space=space, slug=slug) if space and slug is not None else None
        selection = take_selection(self, self.body)
        draft = draft_version(actor=self.actor, organization=self.organization, slug="draft", **self.body)
        trial = try_draft(
            actor=self.actor, draft=draft, arguments=arguments, space=space, unit=unit, selection=selection
        )
        return Response(FunctionTrial(trial).data)


class FunctionScoped(Scoped):
    @property
    def named(self) -> dict[str, Any]:
        return {"actor": self.actor, "organization": self.organization, "slug": self.kwargs["function"]}

    @property
    def version(self) -> models.FunctionVersion:
        return get_version(**self.named, number=self.kwargs.get("version"))


class OneFunction(FunctionScoped):
    @operation("getSavedFunction", reply=SavedFunction)
    def get(self, request: Request) -> Response:
        """Its latest version."""
        return Response(SavedFunction(self.version).data)

    @operation("updateSavedFunction", body=SavedFunctionChanges, reply=SavedFunction)
    def patch(self, request: Request) -> Response:
        """Add a version, unless nothing changes. Triggers, invocation lists and runs keep theirs."""
        return Response(SavedFunction(update_function(actor=self.actor, function=self.version, **self.body)).data)

    @operation("deleteSavedFunction", status=204)
    def delete(self, request: Request) -> Response:
        """409 names the triggers, invocation lists and unfinished runs that use it. Its versions stay readable."""
        delete_function(actor=self.actor, function=self.version)
        return Response(status=204)


class Versions(FunctionScoped):
    @operation("listFunctionVersions", query=PageQuery, reply=page_of(SavedFunction))
    def get(self, request: Request) -> Response:
        """Newest first."""
        return page(request, self.query, list_versions(**self.named), SavedFunction, "-number")


class OneVersion(FunctionScoped):
    @operation("getFunctionVersion", reply=SavedFunction)
    def get(self, request: Request) -> Response:
        return Response(SavedFunction(self.version).data)


urlpatterns = [
    path(f"{ORG}/functions", OrganizationFunctions.as_view()),
    path(f"{ORG}/functions/try", TryFunction.as_view()),
    path(FUNCTION, OneFunction.as_view()),
    path(f"{FUNCTION}/versions", Versions.as_view()),
    path(f"{FUNCTION}/versions/<int:version>", OneVersion.as_view()),
]
