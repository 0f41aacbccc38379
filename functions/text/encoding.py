"""Between files as people save them and the text that the engine edits, with no byte lost on the way back."""

import codecs
import re
import zlib

from functions.errors import ParseError

# UTF-32 comes first because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (codecs.BOM_UTF8, "utf-8"),
)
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
