"""Env files that we wrote, sourced by a real shell and read by python-dotenv."""

import io
import subprocess

import pytest
from dotenv import dotenv_values

from functions.errors import EngineError
from tests.functions.formats.flat_helpers import changed, data

ENV = "AppConfig/Env"
OLD = ["", "A=old\n", "export A=old\n", 'A="old"\n', "A='old'\n", "A=$(echo a b)\n", 'A="`echo a`"\n', "A=a\\ b\n"]
AGREED = ["$(touch ran)", "`touch ran`", 'a\n"$(touch ran)"\nb', "${X:-$(touch ran)}", "$((1+1))", "${X@P}", "${X"]
AGREED += ["a;touch ran", "a&>ran", "a|touch ran", "<(touch ran)", ">ran", "a touch ran", "it's; touch ran #"]
SHELL_ONLY = ["it's $(touch ran)", "'`touch ran`' '", "$(touch ran)\\", "\\\\$(touch ran)"]


def sourced(folder, text, shell):
    (folder / "env").write_text(text)
    script = '. ./env; wait; printf "%s|%s" "$A" "$Z"'
    done = subprocess.run([shell, "-c", script], cwd=folder, capture_output=True, text=True, check=True)
    assert not done.stderr
    assert not (folder / "ran").exists()
    return done.stdout


@pytest.mark.parametrize("value", AGREED + SHELL_ONLY)
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_sourcing_runs_nothing_and_gives_the_value(tmp_path, shell, value):
    for old in OLD:
        text = changed(ENV, f"{old}Z='$(touch ran)'\n", {"A": value})
        assert sourced(tmp_path, text, shell) == f"{value}|$(touch ran)", text
        assert data(ENV, text)["A"] == value
        if value in AGREED:
            assert dotenv_values(stream=io.StringIO(text), interpolate=False)["A"] == value


def test_an_apostrophe_a_line_break_and_a_command_run_nothing(tmp_path):
    value = "it's\ntouch ran\n$(touch ran)"
    text = changed(ENV, "A='x'\n", {"A": value})
    assert sourced(tmp_path, text, "sh").endswith("$(touch ran)|")
    assert data(ENV, text) == {"A": value}


def test_variables_still_expand(tmp_path):
    text = changed(ENV, "H=host\n", {"A": "${H}:${P:-${Q:-80}}", "Z": "$H and more"})
    assert sourced(tmp_path, text, "sh") == "host:80|host and more"


@pytest.mark.parametrize(("edits", "reason"), [({"A": "it's $5"}, "by hand"), ({"$(id)": 1}, "name cannot hold")])
def test_what_cannot_be_written_safely_is_refused(edits, reason):
    with pytest.raises(EngineError, match=reason):
        changed(ENV, "A='x'\n", edits)
