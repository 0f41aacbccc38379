"""The grammar of image references, as the distribution project defines it."""

import re

from functions.errors import EngineError

_LABEL = "[a-zA-Z0-9](?:[-a-zA-Z0-9]*[a-zA-Z0-9])?"
_COMPONENT = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_TAG = ":[a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}"
_DIGEST = "@(?:sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128})"

HOST = rf"(?:{_LABEL}(?:\.{_LABEL})*|\[[a-fA-F0-9:]+\])(?::[0-9]+)?"
URI = rf"(?:{HOST}/)?{_COMPONENT}(?:/{_COMPONENT})*"
REFERENCE = f"(?:{_TAG}(?:{_DIGEST})?|{_DIGEST})"

# Looser than what the setters accept: whatever a file holds can be read and replaced.
PARTS = re.compile(r"(?P<uri>(?:[^@]*/)?[^:@/]*)(?P<reference>.*)", re.DOTALL)
# What Helm, Argo, Flux or Tekton fills in later.
VARIABLE = re.compile(r"\{\{[^{}]*\}\}|\$\{[^{}]*\}|\$\([^()]*\)")

_LONGEST = 1000
_LONGEST_PATH = 255
_IMAGE_LIKE = re.compile(rf"{URI}(?:{_TAG})?(?:@[\w:]+)?")
_PICTURE_OR_DISK = re.compile(r"(?i)[^:]*\.(?:png|jpe?g|gif|svg|webp|ico|avif|iso|img|qcow2)|ami-\w+|true|false|none")


def split_image(image: str) -> tuple[str, str]:
    """The repository, and the rest with its : or @."""
    parts = PARTS.match(image)
    return (parts["uri"], parts["reference"]) if parts else (image, "")


def image_words(text: str) -> list[str]:
    """The pieces of an image, or of a part of one, that no spelling splits or omits. The most telling come first."""
    return [word for word in reversed(re.split("[/:@]", text)) if word not in "sha256"]


def has_host(uri: str) -> bool:
    first, slash, _ = uri.partition("/")
    return bool(slash) and ("." in first or ":" in first or first == "localhost" or first != first.lower())


def within_length(image: str) -> str:
    """The one rule of the grammar that its pattern cannot hold."""
    uri = split_image(image)[0]
    if len(uri.partition("/")[2] if has_host(uri) else uri) > _LONGEST_PATH:
        raise EngineError(f"has a repository of more than {_LONGEST_PATH} characters")
    return image


def looks_like_image(text: str) -> bool:
    """For a field that is only called an image, and so could be a picture, a machine's disk or a URL."""
    if len(text) > _LONGEST:
        return False
    return bool(_IMAGE_LIKE.fullmatch(VARIABLE.sub("x", text))) and not _PICTURE_OR_DISK.fullmatch(text)
