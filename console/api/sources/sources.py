"""Sources, and syncing them."""

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation, page_of
from console.api.core.fields import AnyJson, Integer, RawText, Shape, Text, TextMap, Uuid
from console.api.core.paging import PageQuery, page, whole_list
from console.api.core.runs import STARTS_RUN, Run, WaitQuery, accepted, idempotency_key
from console.api.delivery.targets import ProviderField
from console.common.scope import SOURCE, SPACE
from units import models
from units.sources.backends.table import BACKENDS
from units.sources.queries.sources import list_sources, open_sync
from units.sources.services import sources


class SourceKind(Shape):
    Name = Text()
    DisabledReason = Text(help_text="Empty if sources can use it.")
    Config = ProviderField(many=True)
    Credentials = ProviderField(many=True)
    Editable = serializers.ListField(child=Text(), help_text="The fields of Config that editors may change.")


class Source(Shape):
    ID = Uuid(source="id")
    Slug = Text(source="slug")
    Space = Text(source="space.slug")
    Kind = Text(source="kind")
    Config = AnyJson(source="config")
    CredentialNames = serializers.ListField(source="credential_names", child=Text(), help_text="Which are stored.")
    SyncSeconds = Integer(source="sync_seconds")
    NextSyncAt = serializers.DateTimeField(source="sync_due_at", allow_null=True)
    LastRunID = Uuid(source="last_run_id", allow_null=True)
    SyncedAt = serializers.DateTimeField(source="synced_at", allow_null=True, help_text="The last that succeeded.")
    Error = RawText(source="failure", help_text="Why the last sync failed; empty if it did not.")
    Origin = TextMap(source="origin", help_text="The commit, or the chart's version and digest, as last fetched.")
    Notes = serializers.ListField(source="notes", child=AnyJson(), help_text="What was left out or kept, and why.")
    ChangeSet = serializers.SerializerMethodField("open_change_set", help_text="The number of its open one.")
    CreatedAt = serializers.DateTimeField(source="created_at")
    UpdatedAt = serializers.DateTimeField(source="updated_at")

    def open_change_set(self, source: models.Source) -> int | None:
        sync = open_sync(source.space, source)
        return sync.change_set.number if sync else None


class SourceChanges(Shape):
    Slug = Text(source="slug", required=False)
    Config = AnyJson(
        source="config",
        required=False,
        help_text="With `URL` or `Repository`, the whole of it. Otherwise the fields to change; null clears one.",
    )
    Credentials = AnyJson(source="credentials", required=False, help_text="The whole set. Never returned.")
    SyncSeconds = Integer(source="sync_seconds", required=False, help_text="0 syncs only on demand.")


class NewSource(SourceChanges):
    Slug = Text(source="slug")
    Kind = Text(source="kind")
    Config = AnyJson(source="config", required=False, help_text="`GET /source-kinds` lists the fields.")


class ChartVersions(Shape):
    Versions = serializers.ListField(source="versions", child=Text(), help_text="The newer ones, newest first.")
    CheckedAt = serializers.DateTimeField(source="versions_at", allow_null=True)
    Error = RawText(source="versions_failure", help_text="Why the last check failed; empty if it did not.")
    DefaultValues = RawText(source="default_values", help_text="The chart's own values.yaml.")


class SyncBehind(Shape):
    Space = Text(source="space.slug")
    Source = Text(source="slug", help_text="Its slug, then. Empty for uploaded files.")
    Origin = TextMap(source="origin")
    Notes = serializers.ListField(source="notes", child=AnyJson())


class SourceKinds(Scoped):
    @operation("listSourceKinds", reply=page_of(SourceKind))
    def get(self, request: Request) -> Response:
        described = [
            {
                "Name": backend.name,
                "DisabledReason": backend.disabled_reason(),
                "Config": backend.config_fields,
                "Credentials": backend.credential_fields,
                "Editable": sorted(backend.editable),
            }
            for backend in BACKENDS.values()
        ]
        return whole_list(SourceKind(described, many=True).data)


class Sources(Scoped):
    @operation("listSources", query=PageQuery, reply=page_of(Source))
    def get(self, request: Request) -> Response:
        return page(request, self.query, list_sources(actor=self.actor, space=self.space), Source, "slug")

    @operation("createSource", body=NewSource, reply=Source, status=201)
    def post(self, request: Request) -> Response:
        """Opens no connection; a sync does."""
        return Response(Source(sources.create_source(actor=self.actor, space=self.space, **self.body)).data, 201)


class OneSource(Scoped):
    @operation("getSource", reply=Source)
    def get(self, request: Request) -> Response:
        return Response(Source(self.source).data)

    @operation("updateSource", body=SourceChanges, reply=Source)
    def patch(self, request: Request) -> Response:
        """Editors may change a chart's `Version` and `Values`. Pointing it elsewhere needs its Credentials again."""
        return Response(Source(sources.update_source(actor=self.actor, source=self.source, **self.body)).data)

    @operation("deleteSource", status=204)
    def delete(self, request: Request) -> Response:
        """Its units stay. Its open change set is closed."""
        sources.delete_source(actor=self.actor, source=self.source)
        return Response(status=204)


class SyncSource(Scoped):
    @operation("syncSource", body=Shape, request=None, **STARTS_RUN)
    def post(self, request: Request) -> Response:
        """Merge its files into a change set. The finished run has its number, or null if there is nothing to review."""
        run = sources.start_sync(actor=self.actor, source=self.source, idempotency_key=idempotency_key(self))
        return accepted(self, run)


class Versions(Scoped):
    @operation("getChartVersions", reply=ChartVersions)
    def get(self, request: Request) -> Response:
        """As of the last sync or check."""
        return Response(ChartVersions(self.source).data)

    @operation("checkChartVersions", body=Shape, request=None, query=WaitQuery, reply=Run, status=202)
    def post(self, request: Request) -> Response:
        """Have a worker ask the chart's repository."""
        return accepted(self, sources.start_version_check(actor=self.actor, source=self.source))


urlpatterns = [
    path("source-kinds", SourceKinds.as_view()),
    path(f"{SPACE}/sources", Sources.as_view()),
    path(SOURCE, OneSource.as_view()),
    path(f"{SOURCE}/sync", SyncSource.as_view()),
    path(f"{SOURCE}/versions", Versions.as_view()),
]
