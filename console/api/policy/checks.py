"""Checking a text before it is saved."""

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation
from console.api.core.fields import Boolean, Integer, RawText, Shape, Text
from console.api.core.problems import blaming
from console.common.scope import SPACE, UNIT
from functions.text.diff import unified_diff
from functions.toolchains.table import get_toolchain, parse_config
from units.access.queries.roles import require_in_space
from units.models import Role, Unit
from units.policy.queries.unsaved import PROBLEMS_PER_CHECK, check_unsaved


class UnsavedText(Shape):
    Data = RawText()


class UnsavedUnit(UnsavedText):
    ToolchainType = Text()
    Slug = Text(default="", help_text="For triggers that look at the unit's name.")


class TextProblem(Shape):
    Check = Text(source="check", help_text="A trigger's gate name, or `schema`.")
    Severity = Text(source="severity", help_text="`Error` if it would close a gate, otherwise `Warning`.")
    Message = RawText(source="message")
    Line = Integer(source="line", allow_null=True, help_text="In the text that was sent.")
    Path = RawText(source="path")


class OutlineEntry(Shape):
    ResourceType = RawText()
    ResourceName = RawText()
    Line = Integer()


class TextCheck(Shape):
    Passed = Boolean(help_text="No trigger would close a gate.")
    Problems = TextProblem(many=True)
    Truncated = Boolean(help_text=f"A check found more than the {PROBLEMS_PER_CHECK} problems that are listed.")
    PassedChecks = serializers.ListField(child=Text())
    Warnings = serializers.ListField(child=RawText(), help_text="About Secrets with data in the text.")
    Mutators = serializers.ListField(child=Text(), help_text="The triggers that would change the text.")
    Diff = RawText(help_text="What they would change.")
    Resources = OutlineEntry(many=True)


def _check(view: Scoped, unit: Unit) -> Response:
    with blaming("Data"):
        config = parse_config(unit.toolchain, view.body["Data"])
    checked = check_unsaved(actor=view.actor, unit=unit, config=config)
    reply = {
        "Passed": not checked.errors,
        "Problems": TextProblem(checked.problems, many=True).data,
        "Truncated": checked.truncated,
        "PassedChecks": checked.passed,
        "Warnings": checked.secret_warnings,
        "Mutators": checked.triggered.mutators,
        "Diff": unified_diff(config.text, checked.triggered.config.text),
        "Resources": [
            {"ResourceType": each.type, "ResourceName": each.name, "Line": each.line()} for each in config.resources
        ],
    }
    return Response(reply)


class CheckText(Scoped):
    @operation("checkText", body=UnsavedText, reply=TextCheck)
    def post(self, request: Request) -> Response:
        """Run the unit's triggers and the schema on a text, storing nothing. Text that does not parse is a 400."""
        return _check(self, self.unit)


class CheckNewUnit(Scoped):
    @operation("checkNewUnit", body=UnsavedUnit, reply=TextCheck)
    def post(self, request: Request) -> Response:
        """Run the space's triggers and the schema on the text of a unit that does not exist yet, storing nothing."""
        require_in_space(self.actor, self.space, Role.EDITOR)
        with blaming("ToolchainType"):
            toolchain = get_toolchain(self.body["ToolchainType"])
        return _check(self, Unit(space=self.space, slug=self.body["Slug"], toolchain=toolchain.name))


urlpatterns = [path(f"{UNIT}/check", CheckText.as_view()), path(f"{SPACE}/check", CheckNewUnit.as_view())]
