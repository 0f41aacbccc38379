"""Serializers and fields that take JSON as it was sent: no coercion, no trimming, no unknown keys."""

import base64
import copy
import json
from collections.abc import Mapping
from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers
from rest_framework.exceptions import ValidationError

MAX_INT = 2**31 - 1


def _copied(declared: Any) -> Any:
    """A field that one serializer can bind to itself. It shares the declared field's options, which nothing changes."""
    if isinstance(declared, serializers.BaseSerializer):
        return copy.deepcopy(declared)
    field = object.__new__(type(declared))
    vars(field).update(vars(declared))
    if hasattr(field, "child"):
        field.child = _copied(field.child)
        field.child.source = None  # Binding sets it.
        field.child.bind("", field)
    return field


class Shape(serializers.Serializer[Any]):
    """A JSON object with a fixed set of keys."""

    def get_fields(self) -> dict[str, Any]:
        # DRF would construct each field again, which takes a third of a request for one record.
        return {name: _copied(field) for name, field in self._declared_fields.items()}

    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, Mapping):
            raise ValidationError({"non_field_errors": ["Must be a JSON object."]})
        known = [name for name, field in self.fields.items() if not field.read_only]
        if unknown := [key for key in data if key not in known]:
            hint = f"Known here: {', '.join(known)}." if known else "None are taken here."
            raise ValidationError({key[:100]: [f"Unknown field. {hint}"] for key in unknown[:10]})
        # As in the function API, null is the same as leaving the field out.
        return super().to_internal_value({key: value for key, value in data.items() if value is not None})


class RawText(serializers.CharField):
    """Any string. For text that the engine checks itself, and can name the line of a fault in."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**{"allow_blank": True, "trim_whitespace": False, **options})
        self.validators = []

    def to_internal_value(self, data: Any) -> str:
        if not isinstance(data, str):
            raise ValidationError("Must be a string.")
        try:
            data.encode()
        except UnicodeEncodeError as error:
            raise ValidationError(f"Character {error.start + 1} is half of a surrogate pair.") from None
        return data


class Text(RawText):
    """A string that any database can store."""

    def to_internal_value(self, data: Any) -> str:
        text = super().to_internal_value(data)
        if "\0" in text:
            raise ValidationError("Must not contain the NUL character.")
        return text


class Integer(serializers.IntegerField):
    def __init__(self, **options: Any) -> None:
        super().__init__(**{"min_value": 0, "max_value": MAX_INT, **options})

    def to_internal_value(self, data: Any) -> int:
        if type(data) is not int:
            raise ValidationError("Must be an integer.")
        return data


class Boolean(serializers.BooleanField):
    def to_internal_value(self, data: Any) -> bool:
        if not isinstance(data, bool):
            raise ValidationError("Must be true or false.")
        return data


class Uuid(serializers.UUIDField):
    def to_internal_value(self, data: Any) -> Any:
        return str(super().to_internal_value(RawText().to_internal_value(data)))


class TextMap(serializers.DictField):
    """Labels and annotations."""

    def __init__(self, **options: Any) -> None:
        super().__init__(child=Text(), **options)

    def to_internal_value(self, data: Any) -> dict[str, str]:
        if isinstance(data, dict):
            for key in data:
                Text().to_internal_value(key)
        return super().to_internal_value(data)


@extend_schema_field(OpenApiTypes.BYTE)
class Base64(serializers.Field[bytes, Any, str, Any]):
    def to_internal_value(self, data: Any) -> bytes:
        try:
            # The `base64` command wraps its output in lines.
            return base64.b64decode("".join(RawText().to_internal_value(data).split()), validate=True)
        except ValueError:
            raise ValidationError("Must be base64.") from None

    def to_representation(self, value: bytes) -> str:
        return base64.b64encode(value).decode()


@extend_schema_field(OpenApiTypes.ANY)
class AnyJson(serializers.Field[Any, Any, Any, Any]):
    """Passed through as it is, to or from the engine."""

    def to_internal_value(self, data: Any) -> Any:
        try:
            json.dumps(data, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise ValidationError("Holds half of a surrogate pair.") from None
        except RecursionError:
            raise ValidationError("Is nested too deeply.") from None
        return data

    def to_representation(self, value: Any) -> Any:
        return value


class JsonMap(serializers.DictField):
    """An object with any keys and values."""

    def __init__(self, **options: Any) -> None:
        super().__init__(child=AnyJson(), **options)

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        return super().to_internal_value(AnyJson().to_internal_value(data))
