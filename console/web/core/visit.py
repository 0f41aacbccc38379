"""What every signed-in page starts from: who is asking, and which records the address names."""

from collections.abc import Callable, Sequence
from functools import cached_property, wraps
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.contrib.auth.views import redirect_to_login
from django.core.paginator import Page
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed, HttpResponseRedirect
from django.template.loader import render_to_string
from django.urls import URLPattern, path
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from console.common.scope import Scope
from console.web.core import errors
from console.web.core.addresses import link
from console.web.core.paging import paginate
from console.web.core.repeats import SHOWING, act_once
from console.web.core.stale import SEEN, StaleForm
from units.access.queries.organizations import list_organizations
from units.access.queries.roles import require_in_organization, require_in_space
from units.common.errors import DomainError, Forbidden, NotFound
from units.functions.queries import Library
from units.models import Actor, Organization, Role, Space, User
from units.models.errors import Damaged
from units.runs.services.runs import may_cancel
from units.store.queries.damage import damage_told_to
from units.store.queries.spaces import pipeline_order

READ, WRITE, FORM = ("GET", "HEAD"), ("POST",), ("GET", "HEAD", "POST")
# By the part of the address after the organization. Any other part is under Settings.
SECTIONS = {
    "": "home",
    **dict.fromkeys(["spaces", "new-space", "start"], "spaces"),
    **dict.fromkeys(["search", "saved", "bulk"], "search"),
    **dict.fromkeys(["runs", "new-run"], "runs"),
    **dict.fromkeys(["change-sets", "new-change-set"], "change-sets"),
    **dict.fromkeys(["policy", "starter-set"], "policy"),
    "pipeline": "pipeline",
    "fleet": "fleet",
    "functions": "functions",
    "reviews": "reviews",
}
PAGE_SIZE = 50
LAST_ORGANIZATION = "organization"


class Visit(Scope):
    """One request by a signed-in user."""

    def __init__(self, request: HttpRequest, actor: Actor, kwargs: dict[str, Any]) -> None:
        self.request = request
        self.actor = actor
        self.kwargs = kwargs
        self.posted = request.POST if request.method == "POST" else None
        self.in_background = bool(getattr(request, "htmx", False))

    @cached_property
    def organizations(self) -> list[Organization]:
        return list(list_organizations(actor=self.actor))

    @cached_property
    def usual_organization(self) -> Organization | None:
        """The organization for pages whose address names none."""
        last = self.request.session.get(LAST_ORGANIZATION)
        return min(self.organizations, key=lambda each: each.slug != last, default=None)

    @cached_property
    def library(self) -> Library:
        return Library(self.actor, self.organization)

    @property
    def role(self) -> Role:
        """The role held in the space, or in the organization where the address names no space."""
        return Role(getattr(self.space_if_named or self.organization, "actor_role", Role.NONE))

    @property
    def section(self) -> str:
        """The tab of the top bar that this page belongs under."""
        if "org" not in self.kwargs:
            return "functions" if self.request.path_info.startswith(("/functions", "/paths")) else ""
        below_organization = self.request.path_info.split("/")[3:4]
        return SECTIONS.get("".join(below_organization), "settings")

    @property
    def may_cancel_run(self) -> bool:
        return not self.run.is_finished and may_cancel(actor=self.actor, run=self.run)

    def spaces_in_order(self, role: Role = Role.VIEWER) -> QuerySet[Space]:
        """The organization's undeleted spaces in which the user holds the role, in pipeline order."""
        spaces: QuerySet[Space] = self.organization.spaces.undeleted().open_to(self.actor, role)
        return spaces.order_by(*pipeline_order())

    def require(self, role: Role) -> None:
        """Refuse a form that the user could not send. The services check again when it is sent."""
        if self.role.covers(role):
            return
        if "space" in self.kwargs:
            require_in_space(self.actor, self.space, role)
        else:
            require_in_organization(self.actor, self.organization, role)

    def query(self, name: str) -> str:
        """A query parameter, without the NULs that no database search accepts."""
        return self.request.GET.get(name, "").replace("\0", "").strip()

    def paginate(self, rows: QuerySet[Any] | Sequence[Any], size: int = PAGE_SIZE) -> Page[Any]:
        return paginate(rows, self.query("page"), size)

    def render(self, template: str, *, crumbs: Sequence[tuple[str, str]] = (), **context: object) -> HttpResponse:
        """The page, with the records of its address. `crumbs` continue their breadcrumb trail: label, then link."""
        named = {"org": "organization", "space": "space", "unit": "unit"}
        records = {name: getattr(self, name) for key, name in named.items() if key in self.kwargs}
        frame: dict[str, object] = {"visit": self, **records}
        if records:
            frame["can"] = {role.value: self.role.covers(role) for role in Role}
            frame["crumbs"] = [*((record.slug, link(record)) for record in records.values()), *crumbs]
            if len(self.organizations) > 1 and self.request.session.get(LAST_ORGANIZATION) != self.organization.slug:
                self.request.session[LAST_ORGANIZATION] = self.organization.slug
        else:
            frame["organization"] = self.usual_organization
        page = render_to_string(template, frame | context, self.request)
        # Stored JSON, such as the output of a plug-in, may hold a lone surrogate, which UTF-8 cannot carry.
        return HttpResponse(page.encode(errors="backslashreplace"))

    def redirect(self, url: str, message: str = "", *, undo: str = "") -> HttpResponse:
        """Go to `url` and say what was done. `undo` is an address to post to that takes it back."""
        if message:
            messages.success(self.request, message, extra_tags=undo)
        return HttpResponseClientRedirect(url) if self.in_background else HttpResponseRedirect(url)


def route(
    pattern: str, view: Callable[[Visit], HttpResponseBase], name: str, methods: Sequence[str] = READ
) -> URLPattern:
    """A route for signed-in users. A refusal that the view does not show in place becomes an error page."""

    @wraps(view, assigned=["__module__", "__name__", "__qualname__"])
    def respond(request: HttpRequest, **kwargs: object) -> HttpResponseBase:
        if request.method == "OPTIONS" and "POST" in methods:
            return HttpResponse(status=_readiness(request, kwargs))
        if request.method not in methods:
            return HttpResponseNotAllowed(methods)
        if not isinstance(request.user, User):
            return _ask_to_sign_in(request, methods)
        visit = Visit(request, Actor(request.user), kwargs)
        try:
            return view(visit) if visit.posted is None else act_once(request, request.user, lambda: view(visit))
        except StaleForm as stale:
            return _offer_again(visit, stale, _came_from(request, methods))
        except NotFound:
            return errors.not_found(request)
        except Forbidden as refusal:
            return errors.error_page(request, 403, "You may not do this", str(refusal))
        except Damaged as damage:
            history = link(visit.unit, "history") if "unit" in kwargs else ""
            return errors.damaged(request, damage_told_to(visit.actor, damage), history)
        except DomainError as refusal:
            return errors.error_page(request, 409, "Nothing was changed", str(refusal), _came_from(request, methods))

    return path(pattern, respond, name=name)


def _readiness(request: HttpRequest, kwargs: dict[str, Any]) -> int:
    """Whether a form could arrive. A page asks this before it gives up what the user has typed into one."""
    if not isinstance(request.user, User):
        return 401
    visit = Visit(request, Actor(request.user), kwargs)
    try:
        for key in ("org", "space", "unit", "target", "source"):
            if key in kwargs:
                getattr(visit, "organization" if key == "org" else key)
    except NotFound:
        return 404
    return 204


def _offer_again(visit: Visit, stale: StaleForm, back: str) -> HttpResponse:
    renewed = (SEEN, SHOWING, "csrfmiddlewaretoken")
    fields = [(name, value) for name, values in visit.request.POST.lists() if name not in renewed for value in values]
    response = visit.render("stale_form.html", stale=stale, fields=fields, back=back)
    response.status_code = 409
    return response


def _came_from(request: HttpRequest, methods: Sequence[str]) -> str:
    """The page that sent this form, unless that was the answer of a route which only takes forms."""
    referrer = request.headers.get("Referer", "")
    if not url_has_allowed_host_and_scheme(referrer, request.get_host()):
        return "/"
    return referrer if "GET" in methods or urlsplit(referrer).path != request.path else "/"


def _ask_to_sign_in(request: HttpRequest, methods: Sequence[str]) -> HttpResponse:
    if getattr(request, "htmx", False):
        # A redirect would replace a page that may hold unsaved text.
        return HttpResponse(status=401)
    return redirect_to_login(request.get_full_path() if "GET" in methods else _came_from(request, methods))
