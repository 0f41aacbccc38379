"""The parts of the one form: the repository, a row for each offer, and the target."""

import re
from collections.abc import Sequence
from typing import Any

from django import forms
from django.http import QueryDict

from console.web.core.fields import set_choices
from console.web.core.setting_fields import SettingsForm
from units.common.errors import DomainError, Invalid
from units.delivery.drivers import installed_drivers
from units.onboarding.services import SPACE_MARK, NewSpace, NewTarget, Repository
from units.providers.driver import Driver
from units.providers.records import Json
from units.sources.backends.table import get_backend

OWN_BRANCH, LATER = "own-branch", "later"
BRANCH, FOLDER = "hedgerow", f"rendered/{SPACE_MARK}"
EXISTING = "="  # before the slug of a space that exists, where a row is known by its number


class RepositoryForm(SettingsForm):
    def __init__(self, data: QueryDict | None, earlier: Json) -> None:
        super().__init__(data)
        git = get_backend("Git")
        own = [each for each in git.config_fields if each.name in Repository.__annotations__]
        self.declare(own, git.credential_fields, earlier)
        self.usual, self.rare = self.config[:2], [*self.credentials, *self.config[2:]]

    @property
    def uses_rare(self) -> bool:
        return any(each.value() or each.errors for each in self.rare)

    def arguments(self) -> dict[str, Any]:
        values = self.values()
        return {"repository": values["config"], "credentials": values["credentials"] or {}}

    def refuse(self, refusal: DomainError) -> None:
        field = refusal.field if isinstance(refusal, Invalid) else None
        self.add_error(next((name for name in (field, f"Config.{field}") if name in self.fields), None), str(refusal))


class RowForm(forms.Form):
    chosen = forms.BooleanField(required=False)
    slug = forms.CharField(required=False)
    upstream = forms.ChoiceField(required=False)

    def __init__(self, data: QueryDict | None, offers: Sequence[Json], number: int, existing: Sequence[str]) -> None:
        self.offer = offer = offers[number]
        others = {each["Slug"]: str(at) for at, each in enumerate(offers) if at != number and not each["Problem"]}
        initial = {"chosen": offer["Suggested"], "slug": offer["Slug"], "upstream": others.get(offer["Upstream"])}
        super().__init__(data, initial=initial, prefix=str(number))
        choices = [*((at, slug) for slug, at in others.items()), *((EXISTING + slug, slug) for slug in existing)]
        set_choices(self, "upstream", [("", "Nothing"), *choices])
        config, module = offer["Config"], offer["Module"]
        folder = "/".join(filter(None, [config.get("Path"), module.get("Path")])) or "the whole repository"
        self.place = " with ".join([folder, *config.get("ValuesFiles", ()), *module.get("VarFiles", ())])
        for name, label in {"chosen": "Make a space of", "slug": "Name for", "upstream": "Upstream of"}.items():
            self.fields[name].widget.attrs["aria-label"] = f"{label} {self.place}"
            self.fields[name].disabled = bool(offer["Problem"])


class ProviderForm(SettingsForm):
    def __init__(self, data: QueryDict | None, driver: type[Driver]) -> None:
        super().__init__(data, prefix=driver.name)
        self.provider, self.disabled_reason = driver.name, driver.disabled_reason()
        self.declare(driver.config_fields, driver.credential_fields, {})


class SetupForm(forms.Form):
    target = forms.ChoiceField(initial=OWN_BRANCH)
    sync_seconds = forms.IntegerField(
        label="Seconds between syncs",
        min_value=0,
        initial=300,
        help_text="A change in the repository becomes a change set in each space that it touches. 0 waits until asked.",
    )

    def __init__(self, data: QueryDict | None, offers: Sequence[Json], existing: Sequence[str]) -> None:
        super().__init__(data)
        self.rows = [RowForm(data, offers, number, existing) for number in range(len(offers))]
        self.providers = {each.name: ProviderForm(data, each) for each in installed_drivers()}
        names = [OWN_BRANCH, LATER, *self.providers]
        set_choices(self, "target", [(name, name) for name in names])

    def is_valid(self) -> bool:
        valid = super().is_valid()
        provider = self.providers.get(self.cleaned_data["target"]) if valid else None
        return valid and all(each.is_valid() for each in (*self.rows, provider) if each)

    @property
    def is_usable(self) -> bool:
        return not all(row.offer["Problem"] for row in self.rows)

    @property
    def chosen(self) -> list[RowForm]:
        return [row for row in self.rows if row.cleaned_data["chosen"]]

    def arguments(self, repository: Repository, credentials: Json) -> dict[str, Any]:
        spaces = [
            NewSpace(
                Slug=row.cleaned_data["slug"],
                Upstream=self._upstream(row),
                Kind=row.offer["Kind"],
                Config=row.offer["Config"],
                Module=row.offer["Module"],
            )
            for row in self.chosen
        ]
        target = self._target(repository, credentials)
        return {"spaces": spaces, "target": target, "sync_seconds": self.cleaned_data["sync_seconds"]}

    def _upstream(self, row: RowForm) -> str:
        """A stage that is not ticked is passed over."""
        for _ in self.rows:
            named: str = row.cleaned_data["upstream"]
            if not named.isdigit():
                return named.removeprefix(EXISTING)
            row = self.rows[int(named)]
            if row.cleaned_data["chosen"]:
                return str(row.cleaned_data["slug"])
        return ""

    def _target(self, repository: Repository, credentials: Json) -> NewTarget | None:
        choice = self.cleaned_data["target"]
        if choice == LATER:
            return None
        if choice == OWN_BRANCH:
            address = {name: value for name, value in repository.items() if name != "Ref"}
            return {
                "Provider": "Git",
                "Config": address | {"Branch": BRANCH, "Path": FOLDER},
                "Credentials": credentials,
            }
        values = self.providers[choice].values()
        return {"Provider": choice, "Config": values["config"], "Credentials": values["credentials"] or {}}

    def refuse(self, refusal: DomainError) -> None:
        """Say it at the top, since the form is long, and mark the field at fault."""
        self.add_error(None, str(refusal))
        field = refusal.field if isinstance(refusal, Invalid) else None
        if place := re.fullmatch(r"Spaces\[(\d+)\]\.(Target\.)?(.+)", field or ""):
            number, of_target, name = place.groups()
            form = self.providers.get(self.cleaned_data["target"]) if of_target else self.chosen[int(number)]
            name = name if of_target else name.lower()
            if form and name in form.fields:
                form.add_error(name, str(refusal))
