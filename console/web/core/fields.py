"""Form parts that several pages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Self, cast

from django import forms
from django.db.models import Model
from django.http import QueryDict
from django.utils.text import camel_case_to_spaces

from console.web.core.stale import Baseline, StaleForm
from units.common.errors import DomainError, Invalid, NotFound


class RecordForm(forms.Form):
    """A form that edits a record. The view gives it a `baseline`, and saves within that baseline's `unchanged`."""

    baseline: Baseline[Any]
    stale: StaleForm | None = None

    def take_in(self, stale: StaleForm) -> None:
        """Show what was changed meanwhile, and put it into the fields that the user left alone."""
        self.stale = stale
        self.data = data = self.data.copy()  # type: ignore[attr-defined]
        for name in {each.name for each in stale.differences}.intersection(self.fields):
            value = self.fields[name].prepare_value(stale.merged[name])
            data[name] = "" if value is None else str(value)


def set_choices(form: forms.BaseForm, name: str, choices: Iterable[Any]) -> None:
    """For a choice field whose choices are known only once there is a request."""
    cast("forms.ChoiceField", form.fields[name]).choices = list(choices)


@contextmanager
def refusals_in(form: forms.BaseForm) -> Iterator[None]:
    """Show a service's refusal in the form, beside the field at fault, so that the user's input is kept."""
    try:
        yield
    except NotFound:
        raise
    except DomainError as refusal:
        if isinstance(refusal, StaleForm) and isinstance(form, RecordForm):
            form.take_in(refusal)
            return
        rest_name = refusal.field if isinstance(refusal, Invalid) else None
        name = camel_case_to_spaces(rest_name or "").replace(" ", "_")
        form.add_error(name if name in form.fields else None, str(refusal))


class TextField(forms.CharField):
    """Text as it was typed: browsers send every line break as CRLF."""

    def to_python(self, value: Any) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class LinesField(TextField):
    """A list, typed as one item on each line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).split("\n") if line.strip()]


class MomentField(forms.DateTimeField):
    widget = forms.DateTimeInput({"type": "datetime-local"})

    def to_python(self, value: Any) -> datetime | None:
        moment = super().to_python(value)
        try:
            return moment.astimezone(UTC) if moment else None
        except OverflowError:
            raise forms.ValidationError("That time is out of range.") from None


class LabelsField(forms.Field):
    """A mapping, typed as one key=value on each line."""

    def __init__(self, label: str = "Labels (optional)") -> None:
        widget = forms.Textarea({"rows": 3, "class": "mono", "placeholder": "tier=backend", "spellcheck": "false"})
        super().__init__(label=label, required=False, widget=widget, help_text="One key=value on each line.")

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(f"{key}={item}" for key, item in value.items()) if isinstance(value, dict) else value

    def to_python(self, value: Any) -> dict[str, str]:
        labels: dict[str, str] = {}
        for number, line in enumerate((value or "").split("\n"), start=1):
            if not line.strip():
                continue
            key, equals, item = (part.strip() for part in line.partition("="))
            if not key or not equals:
                raise forms.ValidationError(f"Line {number} is not of the form key=value.")
            if key in labels:
                raise forms.ValidationError(f"Line {number} repeats the key {key}.")
            labels[key] = item
        return labels


class NamesForm(RecordForm):
    """What a record is called."""

    slug = forms.CharField(help_text="The name in addresses and the API: letters, digits, '-', '_' and '.'.")
    display_name = forms.CharField(label="Display name (optional)", required=False)

    @classmethod
    def of(cls, record: Model, data: QueryDict | None) -> Self:
        form = cls(data, initial=cls._values(record))
        form.baseline = Baseline(record, cls._values, data)
        return form

    @classmethod
    def _values(cls, record: Model) -> dict[str, Any]:
        return {name: getattr(record, name) for name in cls.base_fields}


class NamingForm(NamesForm):
    """What spaces and units are called and labelled."""

    labels = LabelsField()
