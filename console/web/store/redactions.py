"""Finding a secret in an organization's history, then removing it."""

from django import forms
from django.http import HttpResponse
from django.utils.cache import add_never_cache_headers

from console.common.scope import ORG
from console.common.whole_runs import PAGE_WAIT_SECONDS, succeeds_within
from console.web.core.addresses import link
from console.web.core.fields import TextField, refusals_in
from console.web.core.visit import FORM, Visit, route
from units.common.lookup import find
from units.models import Role, Run
from units.runs.queries.runs import list_runs
from units.store.services.redactions import REDACT_RUN, start_redaction


class RedactionForm(forms.Form):
    value = TextField(
        widget=forms.Textarea({"rows": 3, "class": "mono", "spellcheck": "false", "autocomplete": "off"}),
        help_text="The secret alone, plain or in base64. It is kept only encrypted, to recognize it on targets.",
    )


def redaction(visit: Visit) -> HttpResponse:
    visit.require(Role.ADMIN)
    form, run = RedactionForm(visit.posted), None
    if form.is_valid():
        with refusals_in(form):
            dry_run = "confirmed" not in visit.request.POST
            started = start_redaction(
                actor=visit.actor, organization=visit.organization, dry_run=dry_run, **form.cleaned_data
            )
            finished = succeeds_within(started, PAGE_WAIT_SECONDS)
            if not dry_run:
                return _after_redaction(visit, started) if finished else visit.redirect(link(started))
            run = started
    elif visit.in_background:  # a poll, from the page that started the search
        searches = list_runs(actor=visit.actor, organization=visit.organization).filter(kind=REDACT_RUN, dry_run=True)
        run = find(searches, "run", pk=visit.query("run"))
    page = visit.render("store/redaction.html", form=form, run=run, crumbs=[("Redact a value", "")])
    add_never_cache_headers(page)
    return page


def _after_redaction(visit: Visit, run: Run) -> HttpResponse:
    done = f"Redacted {sum(run.outcome['Records'].values())} records. Change the secret too: it may have been read."
    # The run's page names what could not be searched.
    return visit.redirect(link(run) if "Damaged" in run.outcome else link(visit.organization, "audit"), done)


urlpatterns = [route(f"{ORG}/redact", redaction, "organization-redact", FORM)]
