"""The fleet view as a CSV download, for its page and for REST."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from django.http import StreamingHttpResponse

from functions.values import as_text
from units.search.queries.fleet import Fleet, Row

NUMBER = re.compile(r"-?[0-9]+(?:\.[0-9]+)?")
# A spreadsheet that is set to another separator begins a cell after a semicolon, a tab or a line break too.
FORMULA_START = re.compile(r'(?:^|(?<=[;\t\r\n]))(?=[ "]*+[=+\-@\uff1d\uff0b\uff0d\uff20])')


def csv_response(fleet: Fleet, *, only_different: bool) -> StreamingHttpResponse:
    spaces = [space.slug for space in fleet.spaces()]
    return StreamingHttpResponse(
        _encoded(spaces, fleet.rows(only_different=only_different)),
        content_type="text/csv; charset=utf-8",
        headers={"Content-Disposition": 'attachment; filename="fleet.csv"'},
    )


def as_plain_text(text: str) -> str:
    """Put an apostrophe before whatever a spreadsheet would run as a formula, even behind a NUL, which it drops."""
    return text if NUMBER.fullmatch(text) else FORMULA_START.sub("'", text.replace("\0", "\ufffd"))


def _encoded(spaces: list[str], rows: Iterable[Row]) -> Iterator[bytes]:
    # Without the byte order mark, Excel reads the file in the machine's own code page.
    yield "\ufeff".encode() + _csv([["Unit", "Resource type", "Resource", "Path", *spaces]])
    for row in rows:
        yield _csv(_lines(row, spaces))


def _lines(row: Row, spaces: list[str]) -> Iterator[list[str]]:
    """One for each place that holds a value in any of the row's units."""
    places: defaultdict[tuple[str, ...], defaultdict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for cell in row.cells:
        for found in cell.found_values:
            places[found[:3]][cell.space].append(as_text(found.value))
    for place, values in sorted(places.items()):
        yield [row.name, *place, *("\n".join(values.get(space, ())) for space in spaces)]


def _csv(lines: Iterable[list[str]]) -> bytes:
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_ALL).writerows(map(as_plain_text, line) for line in lines)
    return out.getvalue().encode()
