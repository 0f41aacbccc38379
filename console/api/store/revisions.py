"""A unit's text and its history."""

from django.http import HttpResponse
from django.urls import path
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.bodies import read_body
from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import MAX_INT, AnyJson, Integer, RawText, Shape, Text, TextMap, Uuid
from console.api.core.gates import GateMap
from console.api.core.paging import PageQuery, page
from console.api.core.problems import Problem, blaming
from console.api.store.units import WrittenUnit
from console.common.scope import REVISION, UNIT
from functions.text import encoding
from functions.text.diff import unified_diff
from units import models
from units.common import clean
from units.store.queries.revisions import bare_revisions, complete_revisions, get_revision, keep_approvals
from units.store.services.revisions import Saved, restore_revision, save_text

IF_MATCH = 'The `ETag` of the head that the change is based on, such as `"3"`; or `*` for whatever the head is.'
PLAIN_TEXT = {(200, "text/plain"): OpenApiTypes.STR}


class RevisionSummary(Shape):
    ID = Uuid(source="id")
    RevisionNum = Integer(source="number")
    Author = Text(source="author.username")
    Source = Text(source="source")
    Description = Text(source="description")
    RunID = Uuid(source="run_id", allow_null=True, help_text="The run that wrote it.")
    ChangeSet = Integer(source="change_set.number", allow_null=True, help_text="The one whose merge wrote it.")
    Origin = TextMap(source="origin", allow_null=True, help_text="Of a sync: the commit, or the chart and its digest.")
    Size = Integer(source="size", help_text="In UTF-8 bytes.")
    Encoding = Text(source="encoding", help_text="As the text came in.")
    ContentHash = serializers.IntegerField(source="content_hash")
    ValidationResults = serializers.ListField(source="validation_results", child=AnyJson())
    ApprovedBy = serializers.ListField(source="approved_by", child=Text())
    ApplyGates = GateMap(source="id")
    ApplyWarnings = GateMap(source="id", warnings=True)
    CreatedAt = serializers.DateTimeField(source="created_at")


class Revision(RevisionSummary):
    Data = RawText(source="text")
    Mutations = serializers.ListField(source="mutations", child=AnyJson())


class SavedUnit(WrittenUnit):
    RevisionNum = Integer(read_only=True, help_text="The revision that holds the text.")
    Changed = serializers.BooleanField(read_only=True, help_text="False if the head already had this text.")


class SaveQuery(Shape):
    description = Text(required=False, help_text="For the new revision.")
    encoding = Text(required=False, help_text="Of the body, such as `windows-1251`. Without it, it is detected.")


class Restoration(Shape):
    RevisionNum = Integer(source="number")
    Description = Text(source="description", required=False)


class DiffQuery(Shape):
    to = serializers.IntegerField(required=False, min_value=1, max_value=MAX_INT, help_text="Default: the head.")
    # `from` is a keyword, so it cannot be declared like the others.
    vars()["from"] = serializers.IntegerField(
        required=False, min_value=0, max_value=MAX_INT, help_text="Default: the one before `to`. 0 is no text at all."
    )


class Diff(Shape):
    From = Integer()
    To = Integer()
    Diff = RawText(help_text="A unified diff.")


def _etag(revision: models.Revision) -> dict[str, str]:
    return {"ETag": f'"{revision.number}"'}


def _text_response(revision: models.Revision) -> HttpResponse:
    data = encoding.encode(revision.text, revision.encoding)
    # Text that has outgrown its encoding comes as UTF-8.
    codec = "utf-8" if data == revision.text.encode() else revision.encoding
    charset = codec.replace("-le", "le").replace("-be", "be").replace("cp125", "windows-125").replace("euc_", "euc-")
    return HttpResponse(data, content_type=f"text/plain; charset={charset}", headers=_etag(revision))


def _base_number(request: Request, unit: models.Unit) -> int | None:
    """The revision that If-Match names: None for any, and 0, which no head has, for one that is not the head."""
    header = request.headers.get("If-Match", "*").strip()
    if header == "*":
        return None
    # A proxy that compresses replies marks their tags as weak.
    tags = [tag.strip().removeprefix("W/").strip('"') for tag in header.split(",")]
    return unit.head_number if str(unit.head_number) in tags else 0


def _saved_response(unit: models.Unit, saved: Saved) -> Response:
    unit.head_revision, unit.head_number = saved.revision, saved.revision.number
    keep_approvals([saved.revision], [] if saved.created else [saved.revision.pk])
    reply = {**WrittenUnit(unit).data, "RevisionNum": saved.revision.number, "Changed": saved.created}
    return Response(reply, headers=_etag(saved.revision))


class UnitData(Scoped):
    @operation("getData", responses=PLAIN_TEXT)
    def get(self, request: Request) -> HttpResponse:
        """The head's text, in the bytes that it came in. `ETag` is the head's number."""
        return _text_response(self.unit.head)

    @operation(
        "putData",
        query=SaveQuery,
        request={"text/plain": OpenApiTypes.STR},
        parameters=[OpenApiParameter("If-Match", str, "header", required=True, description=IF_MATCH)],
        reply=SavedUnit,
    )
    def put(self, request: Request) -> Response:
        """Save the body, of any content type, as the new head. 412 if the head has moved."""
        unit = self.unit
        if "If-Match" not in request.headers:
            raise Problem(428, f"The If-Match header is needed. {IF_MATCH}")
        stated = self.query.pop("encoding", "")
        stated = stated and clean.encoding(stated)
        data = read_body(request._request)
        with blaming("Data"):
            text, encoding_name = encoding.decode(data, stated, previous=unit.head.encoding)
        base = _base_number(request, unit)
        saved = save_text(
            actor=self.actor, unit=unit, text=text, encoding=encoding_name, base_number=base, **self.query
        )
        response = _saved_response(unit, saved)
        if stated and encoding.declares_encoding(data) and (own := encoding.decode(data))[0] != text:
            response.data["Warnings"].append(
                f"The data is valid {own[1].upper()}, but was read as {stated}, which garbles its letters. "
                "If that was not meant, put it again without ?encoding=."
            )
        return response


class Restore(Scoped):
    @operation(
        "restoreRevision",
        body=Restoration,
        parameters=[OpenApiParameter("If-Match", str, "header", description=IF_MATCH)],
        reply=SavedUnit,
    )
    def post(self, request: Request) -> Response:
        """Make a new head with an earlier revision's text."""
        base = _base_number(request, self.unit)
        saved = restore_revision(actor=self.actor, unit=self.unit, base_number=base, **self.body)
        return _saved_response(self.unit, saved)


class Revisions(Scoped):
    @operation("listRevisions", query=PageQuery, reply=page_of(RevisionSummary))
    def get(self, request: Request) -> Response:
        """Newest first, without text and mutations."""
        rows = bare_revisions(self.unit)
        return page(request, self.query, rows, RevisionSummary, "-number", prepare=complete_revisions)


class OneRevision(Scoped):
    @operation("getRevision", reply=Revision)
    def get(self, request: Request) -> Response:
        complete_revisions([self.revision])
        return Response(Revision(self.revision).data)


class RevisionData(Scoped):
    @operation("getRevisionData", responses=PLAIN_TEXT)
    def get(self, request: Request) -> HttpResponse:
        """The revision's text, in the bytes that it came in."""
        return _text_response(self.revision)


class RevisionDiff(Scoped):
    @operation("getDiff", query=DiffQuery, reply=Diff)
    def get(self, request: Request) -> Response:
        """The difference between any two revisions."""
        new = self.query.get("to", self.unit.head_number)
        old = self.query.get("from", new - 1)
        slug = self.unit.slug
        diff = unified_diff(self._text(old), self._text(new), old_name=f"{slug}@{old}", new_name=f"{slug}@{new}")
        return Response({"From": old, "To": new, "Diff": diff})

    def _text(self, number: int) -> str:
        return get_revision(actor=self.actor, unit=self.unit, number=number).text if number else ""


urlpatterns = [
    path(f"{UNIT}/data", UnitData.as_view()),
    path(f"{UNIT}/restore", Restore.as_view()),
    path(f"{UNIT}/diff", RevisionDiff.as_view()),
    path(f"{UNIT}/revisions", Revisions.as_view()),
    path(REVISION, OneRevision.as_view()),
    path(f"{REVISION}/data", RevisionData.as_view()),
]
