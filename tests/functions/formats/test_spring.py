"""The documents of a properties file, by Spring Boot's rules."""

import pytest

from functions.errors import EngineError
from functions.toolchains.table import parse_config
from tests.functions.helpers import open_unit

PROPERTIES = "AppConfig/Properties"
TWO, ONE = [{"a": 1}, {"a": 2}], [{"a": 2}]


@pytest.mark.parametrize(
    ("between", "roots"),
    [
        *((between, TWO) for between in ("#---", "!--- \t", "#---\n#---", "# c\n\n#---", "# c\n!---", "#---\n")),
        *((between, ONE) for between in (" #---", "#----", "#--- x", "# c\n#---", "#---\n# c", "#---\n\n! c")),
    ],
)
@pytest.mark.parametrize("eol", ["\n", "\r\n"])
def test_separators(between, roots, eol):
    text = f"#---\na=1\n{between}\na=2\n#---".replace("\n", eol)
    assert parse_config(PROPERTIES, text).document.roots == roots


def test_a_continued_line_is_no_separator():
    assert parse_config(PROPERTIES, "a=x\\\n#---\nb=1\n").document.roots == [{"a": "x#---", "b": 1}]


def test_edits_stay_in_their_document():
    unit = open_unit("\ufeffa = 1\r\n# why\r\nb = 1\r\n#---\r\na:2\r\n!---\r\na=3", PROPERTIES)
    first, second, third = unit.resources
    first.delete(("b",))
    second.set(("a",), 5)
    third.set(("c",), 6)
    config = unit.flush()
    assert config.text == "\ufeffa = 1\r\n# why\r\n\r\n#---\r\na:5\r\n!---\r\na=3\r\nc=6"
    assert [resource.line("a") for resource in config.resources] == [1, 5, 7]
    assert config.resources[1].source() == "a:5\r\n"


def test_documents_come_and_go():
    unit = open_unit("a=1\n#---\na=2\n#---\na=3", PROPERTIES)
    unit.add({"z": 0}, before=unit.resources[0])
    unit.remove(unit.resources[1])
    unit.add({"b": 4})
    assert unit.flush().text == "z=0\n#---\na=1\n#---\na=3\n#---\nb=4\n"


def test_errors_count_lines_from_the_top_of_the_file():
    with pytest.raises(EngineError, match="line 3, column 3"):
        parse_config(PROPERTIES, "a=1\n#---\nb=\\u12\n")
    unit = open_unit("a=1\n#---\nb=1\nb=2\n", PROPERTIES)
    unit.resources[1].set(("b",), 3)
    with pytest.raises(EngineError, match="line 4: the key 'b' is repeated"):
        unit.flush()
