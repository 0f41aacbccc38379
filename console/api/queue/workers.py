"""Workers, sweepers and the depth of the queues."""

from django.urls import path
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from console.api.core.endpoint import Scoped, operation
from console.api.core.fields import Boolean, Integer, Shape, Text
from console.common.scope import ORG
from units.models import ProcessKind
from units.queue.queries import organization_workload


class Process(Shape):
    Kind = serializers.ChoiceField(ProcessKind.values, source="kind")
    Host = Text(source="host")
    PID = Integer(source="pid")
    Queues = serializers.ListField(source="queues", child=Text())
    Alive = Boolean(source="alive", help_text="False once it has missed three heartbeats.")
    StartedAt = serializers.DateTimeField(source="created_at")
    SeenAt = serializers.DateTimeField(source="seen_at")


class QueueLoad(Shape):
    Name = Text(source="name")
    Workers = Integer(source="workers", help_text="Live workers that serve it.")
    Waiting = Integer(source="waiting", help_text="This organization's batches that no worker holds.")
    Running = Integer(source="running", help_text="This organization's batches that a worker holds.")
    OldestWaitSeconds = serializers.FloatField(source="oldest_wait_seconds")


class Workload(Shape):
    Processes = Process(source="processes", many=True)
    Queues = QueueLoad(source="queues", many=True)


class Workers(Scoped):
    @operation("getWorkers", reply=Workload)
    def get(self, request: Request) -> Response:
        """For admins. The processes serve every organization; the counts are this one's."""
        return Response(Workload(organization_workload(actor=self.actor, organization=self.organization)).data)


urlpatterns = [path(f"{ORG}/workers", Workers.as_view())]
