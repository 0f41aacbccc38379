"""`run`: a function on many units."""

import shlex

import click

from console.client import completion, output, reports, shown
from console.client.commands import options
from console.client.rest import Record, route
from console.client.session import Command, Exit, Failure, Session, command

TITLE_LENGTH = 200
EXAMPLES = [
    "hedge run set-image web nginx:1.28 --space dev --dry-run",
    "hedge run set-replicas 3 --where \"Labels.tier = 'web'\" --change-set",
    "hedge run get-image web",
    "hedge run saved/add-team payments --dry-run",
]


class _RunCommand(Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """`--change-set` takes an optional value, which must not swallow the name of a function that follows."""
        if "--change-set" in args:
            at = args.index("--change-set")
            following = args[at + 1 : at + 3]
            if len(following) == 2 and not following[0].isdecimal() and all(each[:1] != "-" for each in following):
                args = [*args[:at], "--change-set=", *args[at + 1 :]]
        return super().parse_args(ctx, args)


@command("run", examples=EXAMPLES, cls=_RunCommand)
@click.argument("function", shell_complete=completion.functions)
@click.argument("arguments", metavar="[ARG]...", nargs=-1)
@options.selection
@options.narrowing("--unit", "UNIT", "One unit of --space.")
@options.narrowing("--where-resource", "EXPR", "The function sees only the resources that match.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and write nothing.")
@click.option(
    "--change-set",
    is_flag=False,
    flag_value="",
    metavar="[NUMBER]",
    shell_complete=completion.change_sets,
    help="Propose the changes in a new change set, or in this one.",
)
@click.option("--title", help="Of the new change set. Default: the function and its arguments.")
@click.option("--description", help="For the revisions or the change set.")
@click.option("--full", is_flag=True, help="Show each unit's diff, not one for each group.")
@options.timeout
def run(
    session: Session,
    function: str,
    arguments: list[str],
    dry_run: bool,
    change_set: str | None,
    title: str | None,
    full: bool,
    **given: str | None,
) -> None:
    """Run a function on units, and show what changed.

    With no selection it covers the whole organization. Put -- before an ARG that starts with a dash.
    A saved function is saved/NAME, or saved/NAME@3 for one version of it.
    """
    number = int(change_set) if change_set and change_set.isdecimal() else None
    opening = change_set is not None and number is None
    if title and not opening:
        raise click.UsageError("--title is for a new change set. Give --change-set too, with no number.")
    if given["unit"] and not given["space"]:
        raise click.UsageError("--unit needs --space.")
    # Each of these options is named after its field.
    body: Record = {name.title().replace("_", ""): value for name, value in given.items()}
    invocation = {"FunctionName": function, "Arguments": [{"Value": each} for each in arguments]}
    body["FunctionInvocations"] = [invocation | {"WhereResource": body.pop("WhereResource")}]
    client = session.client
    done = session.follow(client.start("runs", body | {"DryRun": dry_run or opening, "ChangeSet": number}), function)
    if not session.json:
        _show_results(session, done, full=full)
    opened = None
    if opening and not dry_run and done["Status"] == "Succeeded" and done["Changed"]:
        title = title or change_set or output.one_line(shlex.join([function, *arguments]))[:TITLE_LENGTH]
        opened = client.post("change-sets", {"Title": title, "Description": given["description"], "Run": done["ID"]})
    elif number and not dry_run and done["Changed"]:
        shown.forget(client.get(route("change-sets", number)))
    session.result(opened or done, lambda: _sum_up(done, opened))
    _judge(done, opening=opening)


def _show_results(session: Session, done: Record, *, full: bool) -> None:
    client, path = session.client, route("runs", done["ID"])
    groups, faults = reports.Groups(), reports.Faults()
    read: list[tuple[str, ...]] = []
    with output.progress("Reading the results") as update:
        summaries = {each["Group"]: each["Summary"] for each in client.each(f"{path}/groups", limit=1000)}
        for count, result in enumerate(client.each(f"{path}/results", limit=1000), 1):
            name, group = reports.unit_name(result), result["Group"]
            if result["Changed"]:
                groups.add(name if full else group, name, summaries.get(group, "a change"), result["Diff"])
            faults.add(result)
            read += reports.values(result)
            update(count, done["Total"])
    groups.show(None if full else reports.MOST_LISTED)
    output.table(["Unit", "Resource", "Path", "Value"], sorted(read, key=lambda row: row[0]))
    faults.show()
    for name, messages in ((done.get("Outcome") or {}).get("NewUnitErrors") or {}).items():
        output.note(f"{name}: error: {reports.plain(messages)}", "red")


def _sum_up(done: Record, opened: Record | None) -> None:
    if opened:
        output.say(f"Opened change set {opened['Number']}, with {output.counted(opened['ItemCount'], 'unit')}.")
        output.note(f"Next: hedge change {'show' if opened['Gates'] else 'merge'} {opened['Number']}")
    elif done["Changed"]:
        verb = "Would change" if done["DryRun"] else "Changed"
        where = f" in change set {done['ChangeSet']}" if done["ChangeSet"] else ""
        output.say(f"{verb} {done['Changed']:,} of {output.counted(done['Total'], 'unit')}{where}.")
    elif done["Total"]:
        output.note(f"Ran on {output.counted(done['Total'], 'unit')}, and changed none.")


def _judge(done: Record, *, opening: bool) -> None:
    results = f"Each unit's result: hedge api GET {route('runs', done['ID'], 'results')} --paginate"
    if done["Status"] != "Succeeded":
        ending = (
            "was cancelled" if done["Status"] == "Cancelled" else f"failed on {output.counted(done['Errors'], 'unit')}"
        )
        raise Failure(f"The run {ending}.{' No change set was opened.' if opening else ''}", hint=results)
    if done["FailedValidations"]:
        failed = output.counted(done["FailedValidations"], "unit")
        raise Failure(f"A check did not pass on {failed}.", Exit.STOPPED, hint=results)
    if done["Conflicts"]:
        raise Failure(
            f"There are conflicts in {output.counted(done['Conflicts'], 'unit')}.", Exit.STOPPED, hint=results
        )
    if not done["Total"]:
        hint = "`hedge search` takes the same selection. A function runs only on units of its own toolchains."
        raise Failure("No unit matches.", Exit.NOTHING_MATCHED, hint=hint)
    if done["FoundNothing"] == done["Total"]:
        hint = "Check the names and paths in its arguments."
        raise Failure("The function found nothing to read or change.", Exit.NOTHING_MATCHED, hint=hint)
