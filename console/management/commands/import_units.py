"""`import_units`: bring a folder of config files into a space."""

from pathlib import Path
from typing import Any

from django.core.management import BaseCommand, CommandError, CommandParser

from console.runtime.database import migrate
from functions.toolchains.table import TOOLCHAINS
from units.access.queries.roles import require_in_organization
from units.common import clean
from units.common.errors import DomainError
from units.models import Actor, Ground, Membership, Role, Space
from units.store.files.upload import Upload
from units.store.queries.spaces import list_spaces
from units.store.services.imports import Import, Status, import_files, plan_import
from units.store.services.spaces import create_space


class Command(BaseCommand):
    help = "Make a unit of each config file in a folder, or a revision where the file has changed since its import."
    requires_system_checks = ()

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", metavar="DIR", type=Path, help="A folder. A zip or a single file works too.")
        parser.add_argument("--org", required=True, help="The organization's slug.")
        parser.add_argument("--space", required=True, help="The space's slug. It is created if it is missing.")
        parser.add_argument("--user", help="The author. By default, the organization's first admin.")
        parser.add_argument("--toolchain", default="", choices=list(TOOLCHAINS), help="For every file.")
        parser.add_argument(
            "--encoding", default="", help="Such as windows-1251, for files that are neither UTF-8 nor marked by a BOM."
        )
        parser.add_argument(
            "--others-as-text", action="store_true", help="Import as AppConfig/Text the text that would be skipped."
        )
        parser.add_argument("--dry-run", action="store_true", help="Report what would happen, and write nothing.")

    def handle(self, *_: Any, **options: Any) -> None:
        migrate()
        try:
            member = _member(options["org"], options["user"])
            done = _import(member, _read(options["source"]), options)
        except DomainError as error:
            raise CommandError(str(error)) from error
        for file in done.files:
            if file.status != Status.UNCHANGED:
                self.stdout.write(f"{file.status} {file.path}: {file.reason or f'{file.slug} ({file.toolchain})'}")
            for edit in file.replaced_edits:
                self.stdout.write(f"  replacing the edit of revision {edit.number}, by {edit.author}")
        for file in done.guessed:
            self.stdout.write(f"Guessed {file.encoding} for {file.path}. If that is wrong, import it with --encoding.")
        counts = ", ".join(f"{count} {status.lower()}" for status, count in done.counts.items())
        lead = "Dry run, nothing stored" if done.dry_run else f"Imported as {member.user.username}"
        self.stdout.write(f"{lead}: {counts}.")


def _member(organization: str, username: str | None) -> Membership:
    members = Membership.objects.filter(organization__slug=clean.slug(organization), user__is_active=True)
    chosen = (
        members.filter(user__username=username)
        if username
        else members.holding(Role.ADMIN).filter(user__organization=None)
    )
    if member := chosen.order_by("user__date_joined").first():
        return member
    missing = f"member named {username}" if username else "admin"
    raise CommandError(f"There is no {missing} in an organization named {organization}. add_user creates both.")


def _read(source: Path) -> Upload:
    upload = Upload()
    if source.is_dir():
        upload.add_folder(source)
        return upload
    try:
        with source.open("rb") as stream:
            upload.add(source.name, stream)
    except OSError as error:
        raise CommandError(f"{source} cannot be read: {error.strerror}.") from error
    return upload


def _import(member: Membership, upload: Upload, options: dict[str, Any]) -> Import:
    actor, organization = Actor(member.user, ground=Ground.COMMAND), member.organization
    slug = clean.slug(options["space"])
    # The encoding is checked here so that a misspelt one creates no space.
    reading = {
        "toolchain": options["toolchain"],
        "others_as_text": options["others_as_text"],
        "encoding": options["encoding"] and clean.encoding(options["encoding"]),
    }
    space = list_spaces(actor=actor, organization=organization).filter(slug=slug).first()
    if space is None and (options["dry_run"] or not upload.files):
        require_in_organization(actor, organization, Role.ADMIN)
        return plan_import(space=Space(slug=slug), upload=upload, **reading)
    space = space or create_space(actor=actor, organization=organization, slug=slug)
    return import_files(actor=actor, space=space, upload=upload, **reading, dry_run=options["dry_run"])
