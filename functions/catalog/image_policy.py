"""The functions that check which images run."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from functions.api import ValidationResult
from functions.catalog.common import builtin
from functions.catalog.images import UNREADABLE, WITH_IMAGES, images
from functions.engine.findings import findings, judge
from functions.engine.parameters import Param
from functions.errors import EngineError
from functions.formats.json_input import expect, field, load_json
from functions.languages.regexps import compile_regexp
from functions.model.attributes import Attribute
from functions.model.draft import Unit
from functions.toolchains.kubernetes.image_names import VARIABLE, split_image
from functions.toolchains.kubernetes.images import IMAGE_GROUP, lone_tags, unreadable_values
from functions.toolchains.kubernetes.kubectl import as_kubectl_reads
from functions.toolchains.kubernetes.pods import fixed_pod
from functions.toolchains.kubernetes.types import CONTAINER_LISTS
from functions.values import Value, as_text

# The last three are for numbers and booleans, so they say nothing about an image.
_FILTER_KEYS = ("AllowStrings", "DenyStrings", "AllowRegexp", "DenyRegexp", "Min", "Max", "AllowBool")


@dataclass(frozen=True)
class _Rule:
    strings: dict[str, bool]
    pattern: Any

    def __bool__(self) -> bool:
        return bool(self.strings or self.pattern)

    def covers(self, text: str) -> bool:
        return bool(self.strings.get(text) or (self.pattern and self.pattern.search(text)))


def _rule(record: dict[str, Value], verb: str) -> _Rule:
    listed, source = field(record, f"{verb}Strings", dict), field(record, f"{verb}Regexp", str)
    strings = {text: expect(flag, bool, f"each value of {verb}Strings") for text, flag in listed.items()}
    try:
        return _Rule(strings, compile_regexp(source) if source else None)
    except EngineError as error:
        raise EngineError(f"{verb}Regexp: {error}") from None


def _allowed_and_denied(text: str) -> tuple[_Rule, _Rule]:
    record = expect(load_json(text), dict, "the JSON")
    for key in record:
        if key not in _FILTER_KEYS:  # a misspelt key would let every image pass
            raise EngineError(f"unknown key {key[:100]!r}; a filter has {', '.join(_FILTER_KEYS)}")
    return _rule(record, "Allow"), _rule(record, "Deny")


@builtin(*WITH_IMAGES)
def vet_images(
    unit: Unit,
    image_filter: Annotated[
        tuple[_Rule, _Rule],
        Param(
            "JSON with AllowStrings and DenyStrings (image → true), AllowRegexp and DenyRegexp (found anywhere)",
            example='{"AllowRegexp": "^registry[.]example[.]com/", "DenyRegexp": ":latest$"}',
            parse=_allowed_and_denied,
        ),
    ],
) -> ValidationResult:
    """Fail on each image that is denied or, if the filter allows any, is not among those allowed. Denial wins."""
    allowed, denied = image_filter
    found = []
    for attribute, image, remark in _both_readings(unit):
        if denied.covers(image):
            found.append((attribute, f"the image {image[:300]}{remark} is denied"))
        elif allowed and not allowed.covers(image):
            found.append((attribute, f"the image {image[:300]}{remark} is not among those allowed"))
    for resource in unit.resources if allowed or denied else ():
        found += findings(resource, ((place, UNREADABLE) for place, _ in unreadable_values(resource)))
        tags = ((place, tag) for place, tag in lone_tags(resource) if denied.covers(f":{tag}"))
        found += findings(resource, ((place, f"the tag {tag[:300]} is denied") for place, tag in tags))
    return judge(found)


@builtin(*WITH_IMAGES)
def vet_image_tags(unit: Unit) -> ValidationResult:
    """Fail on each image with the tag latest and no digest, and on a container's image with neither tag nor digest.

    Elsewhere an image may have no tag, since a chart or an operator then supplies it.
    """
    found = []
    for attribute, image, remark in _both_readings(unit):
        reference = split_image(image)[1]
        if reference == ":latest":
            found.append((attribute, f"the image {image[:300]}{remark} has the tag latest"))
        elif image and not (reference or VARIABLE.search(image)) and _is_pulled_as_written(attribute):
            found.append((attribute, f"the image {image[:300]}{remark} has no tag, which means latest"))
    for resource in unit.resources:
        found += findings(resource, ((place, UNREADABLE) for place, _ in unreadable_values(resource)))
        found += findings(resource, ((at, "the tag is latest") for at, tag in lone_tags(resource) if tag == "latest"))
    return judge(found)


def _is_pulled_as_written(image: Attribute) -> bool:
    in_container = any(key in CONTAINER_LISTS for key in image.place[-3:-2])
    return not image.view and (in_container or bool(fixed_pod(image.resource.type)))


def _both_readings(unit: Unit) -> Iterator[tuple[Attribute, str, str]]:
    """Each image, and then those that kubectl reads instead where a << follows a key that it also supplies."""
    ours = {(found.resource, found.place): found for found in images(unit, "container-images")}
    yield from ((found, as_text(found.value), "") for found in ours.values())
    for resource in unit.resources:
        if not (theirs := as_kubectl_reads(resource)):
            continue
        for place, _, image in unit.toolchain.registry.values(IMAGE_GROUP, theirs):
            own = ours.get((resource, place))
            if own is None or own.value != image:
                yield own or Attribute(resource, place), as_text(image), ", which kubectl takes from a <<,"
