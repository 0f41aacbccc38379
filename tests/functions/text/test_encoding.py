"""Files as people save them."""

import pytest

from functions.errors import ParseError
from functions.text.encoding import content_hash, decode, encode


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_marked_file_comes_back_byte_for_byte(encoding):
    data = "\ufeffname: café\r\n".encode(encoding)
    assert decode(data) == ("\ufeffname: café\r\n", encoding)
    assert encode(*decode(data)) == data


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "cp1252"])
def test_an_unmarked_file_is_recognised(encoding):
    assert decode("name: café\n".encode(encoding)) == ("name: café\n", encoding)


def test_damaged_utf8_is_refused_at_its_place():
    with pytest.raises(ParseError, match="line 2, column 4: byte 0xff"):
        decode("a: é\nb: ".encode() + b"\xff")


def test_text_that_outgrows_its_encoding_becomes_utf8():
    assert encode("a: 🎉", "cp1252") == "a: 🎉".encode()


def test_the_content_hash_is_signed():
    assert content_hash("123456789") == 0xCBF43926 - 2**32
