"""A block's keyword and labels, as they appear in its tree."""

from functions.errors import EngineError
from functions.formats.hcl.expressions import NAME
from functions.values import Value

IDENTITY = "confighub"
CATEGORY, TYPE, BLOCK_NAME, MORE = "block_category", "block_type", "block_name", "more_labels"
SINGLETON = "singleton"
# The attributes outside all blocks, as in a .tfvars file, are one more resource.
LOOSE = {CATEGORY: "", TYPE: "attributes", BLOCK_NAME: SINGLETON}

_LABEL_COUNTS = {
    **dict.fromkeys(("terraform", "locals", "moved", "import", "removed"), 0),
    **dict.fromkeys(("variable", "output", "module", "provider", "check"), 1),
    **dict.fromkeys(("resource", "data", "ephemeral"), 2),
}


def identity_of(keyword: str, labels: list[str], *, top: bool) -> dict[str, Value]:
    """A nested block shows only the labels that it has."""
    identity: dict[str, Value] = {CATEGORY: keyword, TYPE: keyword, BLOCK_NAME: SINGLETON} if top else {}
    identity.update(zip((TYPE, BLOCK_NAME) if len(labels) > 1 else (BLOCK_NAME,), labels, strict=False))
    return identity | {MORE: labels[2:]} if labels[2:] else identity


def header_of(data: Value, keyword: str = "", count: int | None = None) -> tuple[str, list[str]]:
    """The reverse of `identity_of`. Only a nested block comes with its keyword; `count` is the labels it had."""
    top = not keyword
    identity = data.get(IDENTITY, {}) if isinstance(data, dict) else None
    if isinstance(identity, dict) and isinstance(more := identity.get(MORE, []), list):
        keyword = keyword or identity.get(CATEGORY, "")
        known = [identity.get(TYPE, ""), identity.get(BLOCK_NAME, ""), *more]
        if all(isinstance(word, str) for word in (keyword, *known)) and NAME.fullmatch(keyword):
            usual = _LABEL_COUNTS.get(keyword) if top else None
            for size in (count, 0, 1, 2) if usual is None else (count, usual):
                labels = known if size and size > 1 else known[1:2] if size else []
                if size is not None and identity_of(keyword, labels, top=top) == identity:
                    return keyword, labels
            if usual is not None and identity.keys() == LOOSE.keys():
                raise EngineError(f"a {keyword} block has {('no label', 'only a name', 'a type and a name')[usual]}")
    raise EngineError(
        f"a block is a map whose {IDENTITY} holds the strings {CATEGORY} (a keyword such as resource), {TYPE} and "
        f"{BLOCK_NAME}, and nothing else; in a nested block it holds only the labels"
    )
