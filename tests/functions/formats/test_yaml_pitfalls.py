"""YAML that kubectl reads otherwise than we do."""

import pytest

from functions.formats.yaml.document import YamlDocument
from functions.formats.yaml.pitfalls import kubectl_reading, pitfalls
from functions.formats.yaml.scalars import KUBERNETES


@pytest.mark.parametrize(
    ("entries", "ours", "kubectls"),
    [
        ("{image: own, <<: *a}", "own", "a"),
        ("{<<: *a, image: own}", "own", "own"),
        ("{image: own, <<: [*b, *a]}", "own", "b"),
        ("{image: own, <<: {other: 1}}", "own", "own"),
        ("{image: own, <<: {image: inline}}", "own", "inline"),
    ],
)
def test_a_key_before_a_merge_is_read_both_ways_and_flagged(entries, ours, kubectls):
    text = f"first: 1\n---\na: &a {{image: a}}\nb: &b {{image: b}}\nc: &c {entries}\nd: *c\n"
    document = YamlDocument.parse(text, KUBERNETES)
    assert document.roots[1]["d"]["image"] == ours
    assert kubectl_reading(document, (1,))["d"]["image"] == kubectls
    flagged = [place for place, reason in pitfalls(document, (1,)) if "kubectl" in reason]
    assert flagged == [("c", "image")] * (ours != kubectls)
    assert kubectl_reading(document, (0,)) is document.roots[0]
