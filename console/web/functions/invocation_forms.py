"""The form for one function invocation, generated from the function's signature."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from console.common import reference
from console.web.core.fields import TextField, set_choices
from functions.api import SAVED_PREFIX, FunctionArgument, FunctionInvocation, FunctionParameter, FunctionSignature
from units.functions.queries import Library

ONE_LINE_TYPES = {"", "string"}
# For each evaluator: its name in the form, and an example.
EVALUATORS = {"template": ("Template", "{{.UnitSlug}}"), "cel": ("CEL", "functionContext.UnitSlug")}


@dataclass(frozen=True)
class Only:
    """In place of a Library, for a page about one function."""

    only: FunctionSignature

    def signatures(self, _toolchain: str | None) -> list[FunctionSignature]:
        return [self.only]

    def signature(self, _name: str, _number: int | None = None) -> FunctionSignature:
        return self.only

    def numbers(self, _name: str) -> list[int]:
        return []


class RepeatedInput(forms.Widget):
    """One input for each value, and an empty one for the next."""

    def __init__(self, single: forms.Widget) -> None:
        super().__init__()
        self.single = single

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[str]:
        return [value for value in data.getlist(name) if value]

    def render(self, name: str, value: Any, attrs: dict[str, Any] | None = None, renderer: Any = None) -> SafeString:
        first = {**(attrs or {}), "required": False}
        others = {"aria-label": "Another value"}
        inputs = (
            (self.single.render(name, item, others if position else first, renderer),)
            for position, item in enumerate([*(value or []), ""])
        )
        return format_html('<div class="stack tight" data-repeated>{}</div>', format_html_join("", "{}", inputs))


class RepeatedField(forms.Field):
    """Any number of values, each cleaned by the `single` field."""

    def __init__(self, single: forms.Field) -> None:
        widget = RepeatedInput(single.widget)
        super().__init__(required=single.required, label=single.label, help_text=single.help_text, widget=widget)
        self.single = single

    def to_python(self, value: Any) -> list[Any]:
        return [self.single.clean(item) for item in value or []]


def parameter_field(parameter: FunctionParameter, typed: str) -> forms.Field:
    name, data_type, required = parameter["ParameterName"], parameter["DataType"], parameter["Required"]
    common: dict[str, Any] = {
        "label": name if required else f"{name} (optional)",
        "help_text": parameter["Description"],
        "required": required,
    }
    unset = ("", "Choose…" if required else "Not set")
    if data_type == "bool":
        choices = [unset, ("true", "true"), ("false", "false")]
        return forms.TypedChoiceField(choices=choices, coerce=lambda value: value == "true", **common)
    if data_type == "enum":
        return forms.ChoiceField(choices=[unset, *((value, value) for value in parameter["EnumValues"])], **common)
    attrs = {
        "class": "mono",
        "placeholder": parameter.get("Default", parameter.get("Example", "")),
        "spellcheck": "false",
    }
    if data_type == "int":
        bounds: dict[str, Any] = {"min_value": parameter.get("Min"), "max_value": parameter.get("Max")}
        return forms.IntegerField(widget=forms.NumberInput(attrs), **bounds, **common)
    one_line = data_type in ONE_LINE_TYPES and "\n" not in typed + parameter.get("Example", "")
    widget = forms.TextInput(attrs) if one_line else forms.Textarea({**attrs, "rows": 3})
    return TextField(widget=widget, strip=False, **common)


class InvocationForm(forms.Form):
    """A choice of function, and a field for each parameter of the chosen one."""

    function = forms.ChoiceField(error_messages={"required": "Choose a function, or remove this step."})
    where_resource = TextField(
        label="WhereResource",
        required=False,
        help_text="The function sees only the resources that match this where expression.",
        widget=forms.TextInput({"class": "mono", "placeholder": "kind = 'Deployment'", "spellcheck": "false"}),
    )

    def __init__(
        self,
        data: QueryDict,
        key: str,
        toolchain: str | None,
        library: Library | Only,
        *,
        validate: bool,
        read_only: bool = False,
    ) -> None:
        super().__init__(data, prefix=key)
        signatures = [each for each in library.signatures(toolchain) if not (read_only and each["Mutating"])]
        chosen = data.get(self.add_prefix("function"), "")
        if self.add_prefix(_version_field(chosen)) in data and all(
            each["FunctionName"] != chosen for each in signatures
        ):
            # The version that is named may be for this toolchain, though the latest is not.
            signatures += [each for each in library.signatures(None) if each["FunctionName"] == chosen]
        set_choices(self, "function", _function_choices(signatures))
        self.signature = next((each for each in signatures if each["FunctionName"] == chosen), None)
        self.version_field: forms.BoundField | None = None
        if self.signature and "FunctionVersion" in self.signature:
            self._add_version(self.signature["FunctionName"], library)
        self.parameters = self.signature["Parameters"] if self.signature else []
        for parameter in self.parameters:
            self._add_parameter(parameter, validate)
        if not validate:
            hide_errors(self)

    def _add_version(self, function_name: str, library: Library | Only) -> None:
        """The form names a version from its first showing on, so one saved meanwhile does not take its place."""
        if not (numbers := library.numbers(function_name)):
            return
        name = _version_field(function_name)
        self.data = data = self.data.copy()  # type: ignore[attr-defined]
        chosen = data.setdefault(self.add_prefix(name), str(numbers[0]))
        choices = [(str(each), f"{each} (latest)" if each == numbers[0] else str(each)) for each in numbers]
        self.fields[name] = forms.TypedChoiceField(label="Version", choices=choices, coerce=int)
        self.version_field = self[name]
        if chosen in dict(choices):
            self.signature = library.signature(function_name, int(chosen))

    def _add_parameter(self, parameter: FunctionParameter, validate: bool) -> None:
        name = _field_name(parameter)
        typed = self.data.get(self.add_prefix(name), "")
        self.fields[f"evaluator-{name}"] = forms.ChoiceField(
            required=False,
            choices=[("", "Value"), *((key, label) for key, (label, _) in EVALUATORS.items())],
            widget=forms.Select({"aria-label": "Given as", "title": "A value, or computed from each unit's context"}),
        )
        if evaluator := EVALUATORS.get(self.data.get(self.add_prefix(f"evaluator-{name}"), "")):
            parameter_as_typed: FunctionParameter = {**parameter, "DataType": "string", "Example": evaluator[1]}
        else:
            parameter_as_typed = parameter
        field = parameter_field(parameter_as_typed, typed)
        if self.signature and self.signature["VarArgs"] and parameter is self.parameters[-1]:
            field = RepeatedField(field)
        self.fields[name] = field
        if isinstance(field, TextField) and field.required and not typed:
            # A blank is usually an oversight, but it may be meant, as when replacing a string with nothing.
            meant = self.add_prefix(f"empty-{name}") in self.data
            field.required = not meant
            if validate or meant:
                label = f"Pass empty text as {parameter['ParameterName']}"
                self.fields[f"empty-{name}"] = forms.BooleanField(label=label, required=False)

    def argument_fields(self) -> list[tuple[forms.BoundField, forms.BoundField | None]]:
        """Each field, with the choice of its evaluator if it has one."""
        return [
            (field, self[f"evaluator-{field.name}"] if field.name.startswith("argument-") else None)
            for field in self
            if field.name.startswith(("argument-", "empty-"))
        ]

    def invocation(self) -> FunctionInvocation:
        arguments: list[FunctionArgument] = []
        for parameter in self.parameters:
            value = self.cleaned_data[_field_name(parameter)]
            if parameter["Required"] or value not in (None, ""):
                for each in value if isinstance(value, list) else [value]:
                    arguments.append({"ParameterName": parameter["ParameterName"], "Value": each})
                    if evaluator := self.cleaned_data[f"evaluator-{_field_name(parameter)}"]:
                        arguments[-1]["Evaluator"] = evaluator
        invocation: FunctionInvocation = {"FunctionName": self.cleaned_data["function"], "Arguments": arguments}
        if self.version_field is not None:
            invocation["FunctionVersion"] = self.cleaned_data[self.version_field.name]
        if where := self.cleaned_data["where_resource"]:
            invocation["WhereResource"] = where
        return invocation


def hide_errors(form: forms.Form) -> None:
    """While the user is still composing a form, it shows what was typed and makes no complaint."""
    form.errors.clear()


def fill_step(data: QueryDict, key: str, invocation: Mapping[str, Any], library: Library | Only) -> list[str]:
    """Add to `data` what the form of step `key` would send for `invocation`.

    Returns the parameters that lack a value, because the form has one evaluator for all of a parameter's values.
    """
    data.appendlist("step", key)
    data[f"{key}-function"] = invocation["FunctionName"]
    data[f"{key}-where_resource"] = invocation.get("WhereResource", "")
    if version := invocation.get("FunctionVersion"):
        data[f"{key}-{_version_field(invocation['FunctionName'])}"] = str(version)
    signature = library.signature(invocation["FunctionName"], version)
    parameters = signature["Parameters"] if signature else []
    by_name = {parameter["ParameterName"]: parameter for parameter in parameters}
    incomplete = []
    for position, argument in enumerate((invocation.get("Arguments") or []) if parameters else []):
        parameter = by_name.get(argument.get("ParameterName"), parameters[min(position, len(parameters) - 1)])
        text = str(argument["Value"])
        evaluator = argument.get("Evaluator") or ""
        if data.setdefault(f"{key}-evaluator-{_field_name(parameter)}", evaluator) != evaluator:
            incomplete.append(parameter["ParameterName"])
        elif parameter["DataType"] == "bool" and not evaluator:
            data[f"{key}-{_field_name(parameter)}"] = "true" if text.lower() in {"1", "t", "true"} else "false"
        elif text:
            data.appendlist(f"{key}-{_field_name(parameter)}", text)
        else:
            data[f"{key}-empty-{_field_name(parameter)}"] = "on"
    return incomplete


def _version_field(function_name: str) -> str:
    """Named after its function, so that choosing another does not carry the number over."""
    return f"version-{function_name.removeprefix(SAVED_PREFIX)}"


def _field_name(parameter: FunctionParameter) -> str:
    return f"argument-{parameter['ParameterName']}"


def _function_choices(signatures: list[FunctionSignature]) -> list[Any]:
    groups: dict[str, list[tuple[str, str]]] = {kind: [] for kind in reference.KINDS}
    for each in signatures:
        groups[reference.kind(each)].append((each["FunctionName"], each["FunctionName"]))
    return [("", "Choose a function…"), *(group for group in groups.items() if group[1])]
