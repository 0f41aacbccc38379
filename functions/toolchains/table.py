"""The toolchains that the engine has."""

from functools import partial

from functions.errors import EngineError
from functions.formats.json import JsonDocument
from functions.formats.lines.env import EnvDocument
from functions.formats.lines.ini import IniDocument
from functions.formats.lines.spring import SpringDocument
from functions.formats.text import TextDocument
from functions.formats.toml.document import TomlDocument
from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.scalars import CORE
from functions.limits import check_text
from functions.model.config import Config
from functions.model.toolchain import Toolchain
from functions.toolchains.appconfig import app_config
from functions.toolchains.kubernetes.toolchain import KUBERNETES
from functions.toolchains.opentofu import OPENTOFU

TOOLCHAINS: dict[str, Toolchain] = {
    toolchain.name: toolchain
    for toolchain in (
        KUBERNETES,
        OPENTOFU,
        app_config("YAML", ".yaml", "yaml", partial(YamlDocument.parse, schema=CORE)),
        app_config("JSON", ".json", "json", JsonDocument),
        app_config("Properties", ".properties", "properties", SpringDocument, untyped=True),
        app_config("TOML", ".toml", "toml", TomlDocument),
        app_config("INI", ".ini", "ini", IniDocument, untyped=True),
        app_config("Env", ".env", "sh", EnvDocument, untyped=True),
        app_config("Text", "", "text", TextDocument),
    )
}


def get_toolchain(name: str) -> Toolchain:
    if name not in TOOLCHAINS:
        raise EngineError(f"unknown toolchain {name[:100]!r}; choose one of {', '.join(TOOLCHAINS)}")
    return TOOLCHAINS[name]


def parse_config(toolchain_name: str, text: str) -> Config:
    return Config.parse(get_toolchain(toolchain_name), text)


def parse_yaml_form(toolchain_name: str, text: str) -> Config:
    """The resources of any toolchain, from the YAML form that get-resources gives."""
    toolchain = get_toolchain(toolchain_name)
    if toolchain.syntax == "yaml":
        return Config.parse(toolchain, text)
    check_text(text)
    return Config(toolchain, YamlDocument.parse(text, CORE))
