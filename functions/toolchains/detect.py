"""Tell a file's toolchain from its name and its text."""

import re
from pathlib import PurePosixPath

from functions.errors import EngineError, ParseError
from functions.formats.yaml.reader import TEMPLATE
from functions.model.config import Config
from functions.text.lines import BOM
from functions.toolchains.helm import HELM_ACTION, unquoted_actions
from functions.toolchains.kubernetes.toolchain import is_built_in
from functions.toolchains.kubernetes.types import NAME_PLACE
from functions.toolchains.kubernetes.types import TOOLCHAIN as KUBERNETES
from functions.toolchains.table import parse_config
from functions.values import Value, lookup

YAML, JSON, INI, ENV, HCL = "AppConfig/YAML", "AppConfig/JSON", "AppConfig/INI", "AppConfig/Env", "OpenTofu/HCL"

_BY_SUFFIX = {
    **dict.fromkeys([".yaml", ".yml"], YAML),
    **dict.fromkeys([".tf", ".tfvars", ".tofu", ".hcl"], HCL),
    **dict.fromkeys([".json", ".jsonc"], JSON),
    ".toml": "AppConfig/TOML",
    ".properties": "AppConfig/Properties",
    ".ini": INI,
    ".env": ENV,
}
_MAYBE_INI = (".cfg", ".conf", ".cnf")
# What follows the name of a sample or of one stage's copy, as in php.ini-production or .env.local.example.
_COPY_SUFFIX = re.compile(
    r"(?:[._-](?:example|sample|dist|txt|template|defaults?|local|dev|development|test|staging|prod|production))+$"
)
_UNCOMMENTED_ACTION = re.compile(rf"^[^#\n]*?({HELM_ACTION.pattern})", re.MULTILINE)
_API_VERSION = re.compile("^\ufeff?apiVersion:", re.MULTILINE)
_INI_SECTION = re.compile(r"\s*\[[^\]]+\]")
_INI_LINE = re.compile(r"\s*(?:$|[#;]|[\w.-]+\s*=)")


def detect(path: str, text: str) -> Config:
    """The text, parsed in the toolchain that suits it. An EngineError says why none does."""
    file = PurePosixPath(path.lower())
    name = _COPY_SUFFIX.sub("", file.name)
    suffix = name[name.rfind(".") :] if "." in name else ""
    toolchain = _BY_SUFFIX.get(suffix)
    if toolchain == YAML or (not suffix and _API_VERSION.search(text)):
        return _yaml(file, text)
    if toolchain == JSON:
        return _kubernetes_or(JSON, text)
    if suffix == ".tpl":
        raise ParseError(TEMPLATE)
    if toolchain or ".env." in name or name == "env":
        return parse_config(toolchain or ENV, text)
    if suffix in _MAYBE_INI and _looks_like_ini(text):
        return parse_config(INI, text)
    raise EngineError("neither its name nor its text shows a known format; choose a toolchain")


def _yaml(file: PurePosixPath, text: str) -> Config:
    action = _UNCOMMENTED_ACTION.search(text) if "{{" in text else None
    if action is None:
        return _kubernetes_or(YAML, text)
    template = ParseError.at(TEMPLATE, text, action.start(1))
    if "templates" in file.parts:  # Helm renders the whole of such a file, its quoted strings too
        raise template
    try:
        config = _kubernetes_or(YAML, text)
    except ParseError:
        raise template from None
    # A chart's values, and manifests that embed such values, may hold actions even outside quotes.
    if config.toolchain.name != KUBERNETES and "values" not in file.name:
        body = text.removeprefix(BOM)
        for value, offset in unquoted_actions(body).items():
            if HELM_ACTION.search(value):
                raise ParseError.at(TEMPLATE, body, offset)
    return config


def _kubernetes_or(plain: str, text: str) -> Config:
    if "apiVersion" not in text or "kind" not in text:
        return parse_config(plain, text)
    try:
        return parse_config(KUBERNETES, text)
    except ParseError as error:
        if error.reason == TEMPLATE:
            raise
        config = parse_config(plain, text)
        if any(map(_is_manifest, config.document.roots)):
            raise
        return config


def _is_manifest(root: Value) -> bool:
    """A faulty manifest is reported. A tool's settings have apiVersion and kind too, but no name, and are data."""
    if not isinstance(root, dict) or not {"apiVersion", "kind"} <= root.keys():
        return False
    return bool(lookup(root, NAME_PLACE) or (root.keys() & {"metadata", "spec"} and is_built_in(root)))


def _looks_like_ini(text: str) -> bool:
    """INI allows keys without values, so nearly any text would parse, such as a web server's directives."""
    other = (line for line in text.removeprefix("\ufeff").splitlines() if not _INI_LINE.match(line))
    first = next(other, None)
    return first is None or bool(_INI_SECTION.match(first))
