"""Files as people save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from functions.errors import EngineError, ParseError
from functions.text.encoding import content_hash, decode, encode, is_guess


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_marked_file_comes_back_byte_for_byte(encoding):
    data = "\ufeffname: café\r\n".encode(encoding)
    assert decode(data) == ("\ufeffname: café\r\n", encoding)
    assert encode(*decode(data)) == data


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("text", ["name: café\n", "a=é", "a=€", "# ---\n" * 1000 + "é"], ids=len)
def test_an_unmarked_file_is_recognised(encoding, text):
    assert decode(text.encode(encoding)) == (text, encoding)
    assert is_guess(text, encoding) == (encoding != "utf-8")


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0")))
def test_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == (text, "utf-8")


@given(
    st.sampled_from(["\ufeffa", "a="]),
    st.text(st.characters(codec="utf-8", exclude_characters="\0")),
    st.sampled_from(["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]),
)
def test_unicode_text_comes_back(start, rest, encoding):
    assert decode((start + rest).encode(encoding)) == (start + rest, encoding)


@given(st.binary(), st.sampled_from(["", "cp1251", "cp932", "utf-16", "utf-8-sig", "utf-7", "iso2022_jp"]))
def test_bytes_are_refused_or_come_back(data, stated):
    try:
        text, encoding = decode(data, stated)
    except ParseError:
        return
    assert encode(text, encoding) == data


@pytest.mark.parametrize(
    ("data", "stated", "fault"),
    [
        (b"a: 1\nb: \x81x", "", "line 2, column 4: byte 0x81 is not valid UTF-8"),
        (b"a: 1\nb: \x98", "windows-1251", "line 2, column 4: byte 0x98 is not valid CP1251"),
        (b"a: 1\nb: \x87\x90", "cp932", "line 2, column 4: CP932 would write this back as other bytes"),
    ],
)
def test_bytes_that_do_not_fit_are_refused_at_their_place(data, stated, fault):
    with pytest.raises(ParseError, match=fault):
        decode(data, stated)


@pytest.mark.parametrize("name", ["klingon", "base64", "rot13", "unicode_escape", "punycode", "undefined", "a\0"])
def test_only_encodings_of_text_files_can_be_stated(name):
    with pytest.raises(EngineError, match="not a known text encoding"):
        decode(b"a", name)


@pytest.mark.parametrize(("written", "stated"), [("cp1252", "cp1252"), ("utf-16-be", "UTF-16"), ("koi8-r", "KOI8_R")])
def test_a_stated_encoding_is_no_guess(written, stated):
    text, encoding = decode("a: ©".encode(written), stated)
    assert (text, is_guess(text, encoding)) == ("a: ©", False)


@pytest.mark.parametrize(("text", "encoding"), [("a: 🎉", "cp1252"), ("a: ¥", "shift_jis")])
def test_text_that_outgrows_its_encoding_becomes_utf8(text, encoding):
    assert encode(text, encoding) == text.encode()


def test_the_content_hash_is_signed():
    assert content_hash("123456789") == 0xCBF43926 - 2**32
