"""The function reference, and the box that tries a function on text that is not stored."""

from typing import Any

from django.http import HttpResponse, QueryDict
from django.urls import reverse

from console.common import reference
from console.web.core.addresses import link
from console.web.core.diff_rows import compare
from console.web.core.findings import output_tables, validations
from console.web.core.visit import FORM, Visit, route
from console.web.functions.invocation_forms import InvocationForm, Only, fill_step
from console.web.functions.samples import SAMPLES
from console.web.store.editor import TextForm
from functions import catalog
from functions.api import FunctionContext, FunctionInvocation, FunctionSignature
from functions.catalog import FUNCTIONS
from functions.engine.executor import Outcome, Pipeline
from functions.engine.function import Function
from functions.errors import EngineError
from functions.toolchains.table import TOOLCHAINS, parse_config
from units.common.errors import NotFound

STEP = "try"
CONTEXT: FunctionContext = {"UnitSlug": "sample", "UnitDisplayName": "Sample", "SpaceSlug": "dev", "RevisionNum": 1}


def search(visit: Visit) -> HttpResponse:
    query, toolchain, kind = (visit.query(name) for name in ("q", "toolchain", "kind"))
    words = query.lower().split()
    source = visit.library if "org" in visit.kwargs else catalog
    found = [
        described(signature)
        for signature in source.signatures(toolchain if toolchain in TOOLCHAINS else None)
        if kind in ("", reference.kind(signature)) and all(word in _searched(signature) for word in words)
    ]
    found.sort(key=lambda each: -sum(word in each["FunctionName"] for word in words))
    choices: dict[str, Any] = {"toolchains": TOOLCHAINS, "kinds": reference.KINDS}
    return visit.render("functions/list.html", found=found, query=query, toolchain=toolchain, kind=kind, **choices)


def _searched(signature: FunctionSignature) -> str:
    parameters = (f"{each['ParameterName']} {each['Description']}" for each in signature["Parameters"])
    return " ".join([signature["FunctionName"], signature["Description"], *parameters]).lower()


def described(signature: FunctionSignature) -> dict[str, Any]:
    return {
        **signature,
        "kind": reference.kind(signature),
        "usage": reference.usage(signature),
        "toolchains": reference.toolchains(signature),
        "types": reference.resource_types(signature),
        "parameters": [{**each, "accepted": reference.accepted(each)} for each in signature["Parameters"]],
    }


def show(visit: Visit) -> HttpResponse:
    function = FUNCTIONS.get(visit.kwargs["name"])
    if function is None:
        raise NotFound("No such function.")
    every = link(visit.usual_organization, "functions") if visit.usual_organization else reverse("web:functions")
    return visit.render(
        "functions/reply.html" if visit.in_background else "functions/detail.html",
        function=described(function.signature),
        trail=[("Functions", every), (function.name, "")],
        **try_box(visit, function),
    )


def try_box(visit: Visit, function: Function) -> dict[str, Any]:
    """The box's form, and what came of it if it was sent."""
    signature = function.signature
    data = _examples(signature) if visit.posted is None else visit.posted.copy()
    data[f"{STEP}-function"] = signature["FunctionName"]
    asked = data.get("toolchain") or visit.query("toolchain")
    toolchain = asked if asked in signature["Toolchains"] else signature["Toolchains"][0]
    text = SAMPLES.get(toolchain, "") if visit.posted is None else TextForm(data).typed
    step = InvocationForm(data, STEP, toolchain, Only(signature), validate="run" in data)
    tried = _try(function, step.invocation(), toolchain, text) if "run" in data and step.is_valid() else {}
    toolchains = [(TOOLCHAINS[name], SAMPLES.get(name, "")) for name in signature["Toolchains"]]
    return {"step": step, "text": text, "toolchain": toolchain, "toolchains": toolchains, **tried}


def _examples(signature: FunctionSignature) -> QueryDict:
    data = QueryDict(mutable=True)
    shown = (each for each in signature["Parameters"] if each["Required"] and "Example" in each)
    arguments = [{"ParameterName": each["ParameterName"], "Value": each["Example"]} for each in shown]
    fill_step(data, STEP, {"FunctionName": signature["FunctionName"], "Arguments": arguments}, Only(signature))
    return data


def _try(function: Function, invocation: FunctionInvocation, toolchain: str, text: str) -> dict[str, Any]:
    try:
        config = parse_config(toolchain, text)
    except EngineError as error:
        return {"fault": error}
    return what_came_of(Pipeline({function.name: function}, [invocation]).run(config, CONTEXT), invocation, text)


def what_came_of(outcome: Outcome, invocation: FunctionInvocation, text: str) -> dict[str, Any]:
    """What functions/reply.html shows of a function that was tried on a text."""
    return {
        "outcome": outcome,
        "diff": compare(text, outcome.config.text),
        "validations": validations(outcome.outputs, [invocation]),
        "outputs": output_tables(outcome.outputs),
    }


urlpatterns = [
    route("functions", search, "functions"),
    route("functions/<str:name>", show, "function", FORM),
]
