"""Zstandard frames, spelled in base64 so that they fit the text columns and backups that held plain text before."""

import threading
from base64 import b64decode, b64encode
from functools import lru_cache

import zstandard

LEVEL = 3
# Past this size, the level's own tables forget the start of the text that a frame rests on.
LARGE_BYTES = 2**20
LARGEST_WINDOW_LOG = 27  # what a decompressor accepts by default
_LONGEST_REMEMBERED = 8192

# Packed JSON rests on these bytes, so they may never change. They are the words that every mutation repeats.
_JSON_WORDS = (
    b'"ResourceType":"v1/ConfigMap","ResourceCategory":"AppConfig"},"ResourceMutationInfo":{"MutationType":"Add",'
    b'"Index":0,"Predicate":true,"Value":"apiVersion: v1\\nkind: Service\\nmetadata:\\n  name: \\n  namespace: "},'
    b'"PathMutationMap":{},"metadata.labels.metadata.annotations.spec.replicas":{"MutationType":"Delete","Index":1,'
    b'[{"Resource":{"ResourceName":"","ResourceNameWithoutScope":"","ResourceType":"apps/v1/Deployment",'
    b'"ResourceCategory":"Resource"},"ResourceMutationInfo":{"MutationType":"Update","Index":0,"Predicate":true,'
    b'"Value":""},"PathMutationMap":{"spec.template.spec.containers.0.image":{"MutationType":"Update","Index":0,'
    b'"Predicate":true,"Value":"\\n"}},"Aliases":{"":{}},"AliasesWithoutScopes":{"":{}}}]'
)


class BrokenFrame(Exception):
    """It is not what was stored, or does not rest on the bytes given."""


def _dictionary(data: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(data, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


class _Codecs(threading.local):
    """Making one costs as much as using it, and none may serve two threads."""

    def __init__(self) -> None:
        self.json_packer = zstandard.ZstdCompressor(LEVEL, _dictionary(_JSON_WORDS), write_checksum=True)
        self.json_unpacker = zstandard.ZstdDecompressor(_dictionary(_JSON_WORDS))
        self.unpacker = zstandard.ZstdDecompressor()


_codecs = _Codecs()


def pack(data: bytes, on: bytes = b"") -> str:
    """A frame for `data`. It holds only what `on` lacks, and then cannot be read without that."""
    if not on:
        # The checksum keeps a new frame from ever resting on bytes that were misread.
        packer = zstandard.ZstdCompressor(LEVEL, write_checksum=True)
    elif len(on) < LARGE_BYTES:
        packer = zstandard.ZstdCompressor(LEVEL, _dictionary(on))
    else:
        window_log = min((len(on) + len(data)).bit_length(), LARGEST_WINDOW_LOG)
        tables = zstandard.ZstdCompressionParameters.from_level(
            LEVEL, source_size=len(data), dict_size=len(on), window_log=window_log, hash_log=window_log - 3
        )
        packer = zstandard.ZstdCompressor(dict_data=_dictionary(on), compression_params=tables)
    return b64encode(packer.compress(data)).decode()


def unpack(frame: str, on: bytes = b"") -> bytes:
    return _unpack(zstandard.ZstdDecompressor(_dictionary(on)) if on else _codecs.unpacker, frame)


def unpack_keyframe(frame: str) -> bytes:
    """A run reads each head on its keyframe, and soon packs the next revision on that. So small ones are remembered."""
    return (len(frame) <= _LONGEST_REMEMBERED and _unpack_if_small(frame)) or unpack(frame)


@lru_cache(maxsize=512)
def _unpack_if_small(frame: str) -> bytes | None:
    return data if len(data := unpack(frame)) <= _LONGEST_REMEMBERED else None


def pack_json(data: bytes) -> str:
    return b64encode(_codecs.json_packer.compress(data)).decode()


def unpack_json(frame: str) -> bytes:
    return _unpack(_codecs.json_unpacker, frame)


def _unpack(unpacker: zstandard.ZstdDecompressor, frame: str) -> bytes:
    try:
        return unpacker.decompress(b64decode(frame, validate=True))
    except (zstandard.ZstdError, ValueError, MemoryError) as error:  # A damaged size can be any.
        raise BrokenFrame from error
