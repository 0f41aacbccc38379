"""The form in which a function is written, and tried on stored units."""

from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import QueryDict

from console.web.core.fields import TextField
from functions.api import FunctionArgument
from functions.catalog.saved import DATA_TYPES
from functions.toolchains.table import TOOLCHAINS
from units.common.errors import Invalid
from units.models import FunctionKind, FunctionVersion

STARTERS = {
    FunctionKind.CHANGE: """\
# This runs for each resource. Change r in place; the arguments are in params.
if r.get("kind") == "Deployment":
    r["metadata"].setdefault("labels", {})["team"] = params.get("team", "platform")
""",
    FunctionKind.CHECK: """\
def validate(r):
    if "team" in r["metadata"].get("labels", {}):
        return True
    return {"passed": False, "details": [r["metadata"]["name"] + " has no team label"]}
""",
    FunctionKind.READ: """\
def extract(r):
    return [{"Path": "metadata.name", "Value": r["metadata"]["name"]}]
""",
}
# The inputs of a parameter's row. Each is sent once for each row, in order.
ROW = (
    "ParameterName",
    "DataType",
    "Required",
    "Default",
    "Description",
    "Example",
    "EnumValues",
    "Regexp",
    "Min",
    "Max",
)
TRIED = "Value"
_CODE = {"class": "mono", "spellcheck": "false"}


class FunctionForm(forms.Form):
    slug = forms.CharField(label="Name", required=False, help_text="It is called saved/ and this name.")
    kind = forms.ChoiceField(
        choices=FunctionKind.choices, help_text="Change edits r. Check defines validate(r), and Read extract(r)."
    )
    description = TextField(label="Description (optional)", required=False, widget=forms.Textarea({"rows": 2}))
    toolchains = forms.MultipleChoiceField(
        choices=lambda: [(name, name) for name in TOOLCHAINS],
        required=False,
        widget=forms.SelectMultiple({"size": 4}),
        help_text="It runs only on units of these. None means all.",
    )
    program = TextField(required=False, strip=False)
    base = forms.IntegerField(widget=forms.HiddenInput, required=False)
    space = forms.CharField(label="Space (optional)", required=False, widget=forms.TextInput({"list": "spaces"}))
    unit = forms.CharField(label="Unit (optional)", required=False)
    where = forms.CharField(
        label="Where (optional)",
        required=False,
        widget=forms.TextInput({**_CODE, "placeholder": "Labels.tier = 'web'"}),
    )

    data_types = DATA_TYPES

    def __init__(self, data: QueryDict, latest: FunctionVersion | None) -> None:
        super().__init__(data)
        columns = {key: data.getlist(f"parameter-{key}") for key in (*ROW, TRIED)}
        self.rows = [
            {key: "".join(values[at : at + 1]).replace("\0", "") for key, values in columns.items()}
            for at in range(len(columns["ParameterName"]))
        ]
        if latest:
            for name in ("slug", "kind"):
                self.fields[name].disabled, self.initial[name] = True, getattr(latest, name)
            self.fields["kind"].help_text = "A function keeps its name and its kind."

    @property
    def typed(self) -> str:
        return str(self.data.get("program", ""))

    def definition(self) -> dict[str, Any]:
        values = {name: self.cleaned_data[name] for name in ("kind", "description", "toolchains", "program")}
        return {**values, "parameters": [_parameter(row) for row in self._filled_rows()]}

    def arguments(self) -> list[FunctionArgument]:
        rows = (row for row in self._filled_rows() if row[TRIED])
        return [{"ParameterName": row["ParameterName"].strip(), "Value": row[TRIED]} for row in rows]

    def _filled_rows(self) -> list[dict[str, str]]:
        return [row for row in self.rows if any(row[key] for key in row.keys() - {"DataType", "Required"})]


def _parameter(row: Mapping[str, str]) -> dict[str, Any]:
    name, data_type = row["ParameterName"].strip(), row["DataType"] or "string"
    parameter: dict[str, Any] = {"ParameterName": name, "DataType": data_type}
    parameter |= {"Description": row["Description"], "Example": row["Example"]}
    if row["Default"] or row["Required"] == "empty":
        parameter["Default"] = row["Default"]
    else:
        parameter["Required"] = row["Required"] != "no"
    # The inputs for other types are hidden, and may hold what was typed before the type was changed.
    if data_type == "enum":
        parameter["EnumValues"] = [value for value in row["EnumValues"].splitlines() if value]
    if data_type == "string":
        parameter["Regexp"] = row["Regexp"]
    for key in ("Min", "Max") if data_type == "int" else ():
        try:
            parameter |= {key: int(row[key])} if row[key].strip() else {}
        except ValueError:
            raise Invalid(f"parameter {name}: {key} must be a whole number", field="Parameters") from None
    return parameter


def first_values(version: FunctionVersion | None, base: int | None) -> QueryDict:
    """What the form would send for a version, or for a new function."""
    data = QueryDict(mutable=True)
    if version is None:
        data.update({"kind": FunctionKind.CHANGE.value, "program": STARTERS[FunctionKind.CHANGE]})
        data["toolchains"] = next(iter(TOOLCHAINS))
        return data
    data.update({"description": version.description, "program": version.program, "base": str(base)})
    data.setlist("toolchains", version.toolchains)
    for parameter in version.parameters:
        default = parameter.get("Default")
        row = {**parameter, "EnumValues": "\n".join(parameter.get("EnumValues", []))}
        row["Required"] = "yes" if parameter["Required"] else "empty" if default == "" else "no"
        if isinstance(default, bool):
            row["Default"] = str(default).lower()
        for key in ROW:
            data.appendlist(f"parameter-{key}", str(row.get(key, "")))
    return data
