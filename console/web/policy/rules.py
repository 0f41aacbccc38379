"""A space's approval rules: their list and their form."""

from typing import Any

from django import forms
from django.http import HttpResponse

from console.common.scope import SPACE
from console.web.core.addresses import link
from console.web.core.fields import RecordForm, refusals_in, set_choices
from console.web.core.stale import Baseline
from console.web.core.visit import FORM, WRITE, Visit, route
from units.access.queries.groups import list_groups
from units.models import ApprovalRule, Role
from units.policy.queries.rule_selections import REDACTED_SELECTION, is_redacted
from units.policy.queries.rules import approvers_for, get_rule, list_rules, obstacle
from units.policy.services import rules


def _expression(label: str, example: str, help_text: str) -> forms.CharField:
    widget = forms.TextInput({"class": "mono", "placeholder": example, "spellcheck": "false"})
    return forms.CharField(label=f"{label} (optional)", required=False, widget=widget, help_text=help_text)


class RuleForm(RecordForm):
    slug = forms.CharField(help_text="Names its gate: letters, digits, '-', '_' and '.'.")
    description = forms.CharField(label="Description (optional)", required=False)
    group = forms.ChoiceField(help_text="Its members also need the approver role in this space.")
    count = forms.IntegerField(label="Approvals from the group", initial=1, min_value=1)
    resource_type = _expression("Resource type", "rbac.authorization.k8s.io/v1/Role", "Only resources of this type.")
    where_data = _expression("Where data", "kind IN ('Role', 'RoleBinding')", "Only resources whose content matches.")
    where = _expression(
        "Where", "Labels.tier = 'payments'", "Only in these units. With all three blank, every change needs the group."
    )


def rule_list(visit: Visit) -> HttpResponse:
    page = visit.paginate(list_rules(actor=visit.actor, space=visit.space))
    rows = [(rule, REDACTED_SELECTION if is_redacted(rule) else obstacle(rule, approvers_for(rule))) for rule in page]
    return _render(visit, "policy/rules/list.html", page=page, rows=rows)


def edit(visit: Visit) -> HttpResponse:
    """The form for a new rule, or for the one that the address names."""
    visit.require(Role.ADMIN)
    rule = _rule(visit) if "rule" in visit.kwargs else None
    form = RuleForm(visit.posted, initial=_values(rule) if rule else None)
    groups = list(list_groups(actor=visit.actor, organization=visit.organization).values_list("slug", "slug"))
    set_choices(form, "group", [("", "Choose…"), *groups])
    if rule:
        # Changes of rules take turns on the space's row.
        form.baseline = Baseline(visit.space, lambda _: _values(_rule(visit)), visit.posted)
    if form.is_valid():
        with refusals_in(form):
            saved = _save(visit, rule, form)
            return visit.redirect(link(visit.space, "rules"), f"Saved the approval rule {saved.slug}.")
    return _render(visit, "policy/rules/edit.html", form=form, rule=rule, has_groups=bool(groups))


def delete(visit: Visit) -> HttpResponse:
    rule = _rule(visit)
    rules.delete_rule(actor=visit.actor, rule=rule)
    return visit.redirect(link(visit.space, "rules"), f"Deleted the approval rule {rule.slug}.")


def _save(visit: Visit, rule: ApprovalRule | None, form: RuleForm) -> ApprovalRule:
    if rule is None:
        return rules.create_rule(actor=visit.actor, space=visit.space, **form.cleaned_data)
    with form.baseline.unchanged(form.cleaned_data):
        return rules.update_rule(actor=visit.actor, rule=rule, **form.cleaned_data)


def _values(rule: ApprovalRule) -> dict[str, Any]:
    return {name: getattr(rule, name) for name in RuleForm.base_fields} | {"group": rule.group_slug}


def _rule(visit: Visit) -> ApprovalRule:
    return get_rule(actor=visit.actor, space=visit.space, slug=visit.kwargs["rule"])


def _render(visit: Visit, template: str, **context: Any) -> HttpResponse:
    return visit.render(template, tab="space-rules", crumbs=[("Approval rules", link(visit.space, "rules"))], **context)


urlpatterns = [
    route(f"{SPACE}/approval-rules", rule_list, "space-rules"),
    route(f"{SPACE}/new-approval-rule", edit, "space-new-rule", FORM),
    route(f"{SPACE}/approval-rules/<str:rule>", edit, "space-rule", FORM),
    route(f"{SPACE}/approval-rules/<str:rule>/delete", delete, "space-rule-delete", WRITE),
]
