"""What the shell offers for an argument, asked of the server."""

import re
from collections.abc import Callable
from typing import Any

import click
from click.shell_completion import CompletionItem

from console.client import output
from console.client.errors import ClientError
from console.client.rest import Client
from console.client.session import Session

SECONDS = 2
Completer = Callable[[click.Context, click.Parameter, str], list[CompletionItem]]


def _from_list(path: str, name: str, about: str, **params: Any) -> Completer:
    def complete(context: click.Context, _: click.Parameter, typed: str) -> list[CompletionItem]:
        try:
            with Client(org=context.ensure_object(Session).org, timeout=SECONDS, retries=0) as client:
                found = {str(each[name]): each[about] for each in client.each(path, **params)}
        except ClientError:
            return []  # A message would land in the middle of the line that is being typed.
        return [
            CompletionItem(value, help=output.one_line(words)[:60])
            for value, words in found.items()
            if value.startswith(typed) and re.fullmatch(r"[\w./-]+", value)  # The shell inserts it unquoted.
        ]

    return complete


spaces = _from_list("spaces", "Slug", "DisplayName", limit=1000)
functions = _from_list("functions", "FunctionName", "Description")
change_sets = _from_list("change-sets", "Number", "Title", status="Open", limit=1000)
