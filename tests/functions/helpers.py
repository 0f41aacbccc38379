"""Shorthand for running functions on a text."""

from functions.catalog import FUNCTIONS
from functions.engine.executor import Pipeline
from functions.model.draft import Unit
from functions.toolchains.table import parse_config

K8S = "Kubernetes/YAML"

HEAD = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n"
DEPLOYMENT = """\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  namespace: dev
spec:
  replicas: 2 # enough for weekdays
  template:
    spec:
      initContainers:
      - name: migrate
        image: shop/web:1.0
      containers:
      - name: web
        image: shop/web:1.0
        env:
        - name: MODE
          value: fast
        ports:
        - containerPort: 80
      - name: proxy
        image: edge.example.com:5000/proxy
"""


def call(name, *values, **named):
    arguments = [{"Value": value} for value in values]
    arguments += [{"ParameterName": key.replace("_", "-"), "Value": value} for key, value in named.items()]
    return {"FunctionName": name, "Arguments": arguments}


def run(text, *invocations, toolchain=K8S, context=None, live_state="", **options):
    return Pipeline(FUNCTIONS, invocations, **options).run(
        parse_config(toolchain, text), context or {}, live_state=live_state
    )


def succeed(text, *invocations, **options):
    outcome = run(text, *invocations, **options)
    assert outcome.errors == []
    return outcome


def edit(text, *invocations, **options):
    return succeed(text, *invocations, **options).config.text


def attributes(text, *invocations, **options):
    return succeed(text, *invocations, **options).outputs["AttributeValueList"]


def values(text, *invocations, **options):
    return [attribute["Value"] for attribute in attributes(text, *invocations, **options)]


def validate(text, invocation, **options):
    [result] = succeed(text, invocation, **options).outputs["ValidationResult"]
    return result


def error(text, *invocations, **options):
    outcome = run(text, *invocations, **options)
    assert outcome.config.text == text
    [message] = outcome.errors
    return message


def open_unit(text, toolchain=K8S):
    return Unit(parse_config(toolchain, text), {})
