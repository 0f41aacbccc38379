"""Randomly written JSON, Properties, INI and Env, and readers for them that share no code with the engine.

A reader of a line format gives a flat map from dotted names to texts.
"""

import configparser
import io
import itertools
import json
import re

import dotenv
import javaproperties

JSON, PROPERTIES, INI, ENV = (f"AppConfig/{name}" for name in ("JSON", "Properties", "INI", "Env"))


def _saved(rng, lines):
    eol = rng.choice(["\n", "\n", "\r\n", "\r"])
    text = "\n".join(lines) + rng.choice(["\n", "\n", "\n\n", ""])
    return rng.choice(["", "", "", "\ufeff"]) + text.replace("\n", eol)


def _names(rng, prefix):
    return [f"{prefix}{number}" for number in rng.sample(range(9), rng.randrange(6))]


def _filler(rng, marks):
    return rng.choice([[], [], [""], [f"{rng.choice(marks)} note = {rng.randrange(10**6)}"]])


def json_text(rng):
    step = rng.choice(["  ", "    ", "\t", None])
    colon, comma = rng.choice([(": ", ", "), (":", ","), (" : ", ", ")])
    notes = itertools.count() if step and rng.random() < 0.4 else None
    scalars = ['"word"', '"caf\\u00e9 \\/"', '"né"', '""', "1.0", "1e6", "-0.50", "9007199254740993", "true", "null"]

    def value(depth, margin, spread):
        if depth and (depth > 3 or rng.random() < 0.6):
            return rng.choice(scalars)
        spread = spread and (not depth or rng.random() < 0.8)
        inner = margin + step if spread else margin
        brackets = "{}" if not depth or rng.random() < 0.6 else "[]"
        items = [
            (f'"{name}"{colon}' if brackets == "{}" else "") + value(depth + 1, inner, spread)
            for name in _names(rng, "k")
        ]
        if not (spread and items):
            return brackets[0] + comma.join(items) + brackets[1]
        lines = [f"{inner}{item}," for item in items]
        if not (notes and rng.random() < 0.5):
            lines[-1] = lines[-1][:-1]
        if notes:
            lines = [line + rng.choice(["", f" // note {next(notes)}", f" /* note {next(notes)} */"]) for line in lines]
        return "\n".join([brackets[0], *lines, margin + brackets[1]])

    return _saved(rng, [value(0, "", step is not None)])


def properties_text(rng):
    texts = ["word", "", "8080", "true", "007", "1.10", "Gr\\u00FC\\u00DFe", "né", "a\\:b", "D:\\\\out\\\\", "x # y"]
    texts += ["a,\\\n    b,\\\n    c", "\\\n  one two", "\\ lead", "trail  "]
    lines = []
    for prefix in rng.sample(["k", "k1.", "db.k", "db.pool.k", "two\\ words"], 3):
        for name in _names(rng, prefix):
            rest = rng.choice(["=", " = ", ": ", " ", "\t=\t"]) + rng.choice(texts)
            lines += [*_filler(rng, "#!"), rng.choice(["", "", "  "]) + name + (rest if rng.random() < 0.9 else "")]
    return _saved(rng, lines)


def ini_text(rng):
    texts = ["word", "", "8080", "true", "007", "né", '"two words"', "'x'", "C:\\out\\", "a;b#c", "http://h:1/?a=b"]
    lines = []
    for section in ["", *rng.sample(["main", "db", "db.pool", "two words", "k1"], rng.randrange(4))]:
        margin, separator = rng.choice(["", "", "\t"]), rng.choice(["=", " = ", ": "])
        if section:
            lines += [*_filler(rng, ";#"), f"[{section}]" + rng.choice(["", "", " ; about"])]
        for name in _names(rng, "k"):
            rest = separator + rng.choice(texts) + rng.choice(["", "", "  ; why", " # why"])
            continued = f"{separator.rstrip()}\n{margin}  one\n{margin}  two>=2"
            lines += [*_filler(rng, ";#"), margin + name + rng.choice([rest] * 6 + [continued, ""])]
    return _saved(rng, lines)


def env_text(rng):
    texts = ["word", "", "8080", "true", "007", "né", '"two words"', "'^a+$'", '"a\\n\\"b\\""', '"one\ntwo"', "''"]
    texts += ["http://${HOST}/#home", "'one\ntwo'", "two words", '"C:\\dir"']
    lines = []
    for name in _names(rng, "K") + _names(rng, "configHub.k")[:2]:
        line = rng.choice(["", "", "export "]) + name + rng.choice(["=", "=", " = "]) + rng.choice(texts)
        lines += [*_filler(rng, "#"), line + rng.choice(["", "", "  # why"])]
    return _saved(rng, lines)


def _opened(text):
    return io.StringIO(text.removeprefix("\ufeff"), newline=None)


def read_json(text):
    for extra in (r"//[^\n]*|/\*.*?\*/", r",(?=\s*[\]}])"):
        text = re.sub(rf'("(?:[^"\\]|\\.)*")|{extra}', r"\1", _opened(text).read())
    return json.loads(text)


def read_ini(text):
    parser = configparser.ConfigParser(allow_no_value=True, interpolation=None, inline_comment_prefixes=(";", "#"))
    parser.optionxform = str
    # configparser knows no quotes, so they are taken off here and what they protect is hidden from it.
    quoted = []

    def hide(found):
        quoted.append(found[2][1:-1])
        return f"{found[1]}\0{len(quoted) - 1}"

    pattern = r"""(?m)^([ \t]*\w+[ \t]*[=:][ \t]*)("[^"\n]*"|'[^'\n]*')(?=[ \t]*(?:[;#].*)?$)"""
    parser.read_string("[top]\n" + re.sub(pattern, hide, _opened(text).read()))
    return {
        f"{section}.{key}".removeprefix("top."): re.sub(r"\0(\d+)", lambda found: quoted[int(found[1])], value or "")
        for section in parser.sections()
        for key, value in parser.items(section, raw=True)
    }


GENERATORS = {JSON: json_text, PROPERTIES: properties_text, INI: ini_text, ENV: env_text}
READERS = {
    JSON: read_json,
    PROPERTIES: lambda text: javaproperties.load(_opened(text)),
    INI: read_ini,
    ENV: lambda text: dict(dotenv.dotenv_values(stream=_opened(text), interpolate=False)),
}
