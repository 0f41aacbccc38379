"""Signs of life from the processes that work in the background."""

from django.db import models

from units.models.base import NAME_LENGTH, JSONTextField, Record


class ProcessKind(models.TextChoices):
    WORKER = "Worker"
    SWEEPER = "Sweeper"


class Heartbeat(Record):
    """One running process. It only informs people: leases, not heartbeats, decide who may work."""

    kind = models.CharField(max_length=16, choices=ProcessKind.choices)
    host = models.CharField(max_length=NAME_LENGTH)
    pid = models.PositiveIntegerField()
    queues = JSONTextField(default=list)
    seen_at = models.DateTimeField(help_text="By the database's clock.")

    def __str__(self) -> str:
        return f"{self.kind} {self.pid}@{self.host}"
