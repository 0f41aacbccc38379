"""Between files as people save them and the text that the engine edits, with no byte lost on the way back."""

import codecs
import re
import zlib
from collections import Counter

from functions.errors import ParseError
from functions.text.alignment import matching_pairs

BOM = "\ufeff"
# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
_LINE_BREAK = re.compile(r"(\r\n|\r|\n)")
_UTF8_SEQUENCE = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


def decode(data: bytes) -> tuple[str, str]:
    """Return the text and the name of its encoding. A byte order mark stays in the text."""
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    encoding = marked or _unmarked_utf16(data) or "utf-8"
    try:
        return data.decode(encoding), encoding
    except UnicodeDecodeError as error:
        # A file that is partly UTF-8 is damaged, and reading it as Windows-1252 would garble the good part.
        if marked is None and encoding == "utf-8" and not _UTF8_SEQUENCE.search(data):
            try:
                return data.decode("cp1252"), "cp1252"
            except UnicodeDecodeError:
                pass
        before = data[: error.start].decode(encoding)
        reason = f"byte 0x{data[error.start]:02x} is not valid {encoding.upper()}; save the file as UTF-8"
        raise ParseError.at(reason, before, len(before)) from None


def _unmarked_utf16(data: bytes) -> str | None:
    """Configuration starts with ASCII, so UTF-16 without a mark shows as a zero in every other byte."""
    if len(data) >= 4 and len(data) % 2 == 0:
        zeros = [byte == 0 for byte in data[:4]]
        if zeros == [False, True, False, True]:
            return "utf-16-le"
        if zeros == [True, False, True, False]:
            return "utf-16-be"
    return None


def encode(text: str, encoding: str) -> bytes:
    """The reverse of `decode`. Text that has outgrown Windows-1252 becomes UTF-8."""
    try:
        return text.encode(encoding)
    except UnicodeEncodeError:
        return text.encode()


def content_hash(text: str, encoding: str = "utf-8") -> int:
    """The function API's RevisionHash: CRC-32, read as a signed integer."""
    checksum = zlib.crc32(encode(text, encoding))
    return checksum - 2**32 if checksum >= 2**31 else checksum


def line_ending(text: str) -> str:
    found = _LINE_BREAK.search(text)
    return found[0] if found else "\n"


def split_lines(text: str) -> list[str]:
    """The lines as an editor shows them: without their endings, whichever kind, and without a byte order mark."""
    return _LINE_BREAK.split(text.removeprefix(BOM))[::2]


def restore_layout(edited: str, original: str) -> str:
    """Give text from a browser, which rewrites line endings, the original's endings and byte order mark."""
    old = _LINE_BREAK.split(original.removeprefix(BOM))
    new = _LINE_BREAK.split(edited.removeprefix(BOM))
    endings = Counter(old[1::2])
    usual = endings.most_common(1)[0][0] if endings else "\n"
    new[1::2] = [usual] * (len(new) // 2)
    if len(endings) > 1:
        for was, now in matching_pairs(old[:-1:2], new[:-1:2]):
            new[2 * now + 1] = old[2 * was + 1]
    return (BOM if original.startswith(BOM) else "") + "".join(new)
