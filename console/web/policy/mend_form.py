"""The form that proposes a mend."""

from collections.abc import Sequence
from typing import Any

from django import forms

from units.models import Trigger
from units.policy.queries.mends import MENDS


class MendForm(forms.Form):
    """The arguments of a trigger's mend, and of each other that is chosen to go with it."""

    def __init__(self, trigger: Trigger, others: Sequence[Trigger], data: Any) -> None:
        super().__init__(data)
        self._prefixes = {trigger: ""} | {each: f"{each.pk}-" for each in others}
        for each, prefix in self._prefixes.items():
            mend = MENDS.get(each.function_name)
            if mend and prefix:
                self.fields[f"{prefix}also"] = forms.BooleanField(
                    label=f"Mend that too, with {mend.function_name}",
                    help_text=mend.description,
                    initial=True,
                    required=False,
                )
            for name, value in mend.arguments.items() if mend else ():
                self.fields[prefix + name] = forms.CharField(label=name, initial=value, required=False)

    def argument_fields(self, trigger: Trigger) -> dict[str, forms.BoundField]:
        mend = MENDS.get(trigger.function_name)
        return {name: self[self._prefixes[trigger] + name] for name in (mend.arguments if mend else ())}

    def choice_field(self, trigger: Trigger) -> forms.BoundField | None:
        name = f"{self._prefixes[trigger]}also"
        return self[name] if name in self.fields else None

    def arguments(self) -> dict[Trigger, dict[str, str]]:
        return {
            each: {name: self.cleaned_data[field.name] for name, field in self.argument_fields(each).items()}
            for each, prefix in self._prefixes.items()
            if not prefix or self.cleaned_data.get(f"{prefix}also")
        }
