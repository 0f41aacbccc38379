"""The filter bar of a space, which also browses its units by folder."""

from functools import cached_property
from typing import Any

from django.core.paginator import Page
from django.db.models import QuerySet

from console.web.core.visit import Visit
from console.web.search.filter_bar import FilterBar
from units.common.counting import Tally
from units.models import Unit
from units.search.queries.folders import Folder, has_folders, read_folder
from units.search.queries.text import leaving_out_damaged


class FolderBar(FilterBar):
    """A filter shows its matches as one list, unless the address asks for folders."""

    def __init__(self, visit: Visit, units: QuerySet[Unit]) -> None:
        self.units = units
        super().__init__(visit, visit.request.GET.get("folder", "").replace("\0", "").rstrip("/"))
        self.view = visit.query("view") if visit.query("view") in ("folders", "list") else ""
        self.folders: list[Folder] = []
        self.files: list[Unit] = []

    def _name_fields(self) -> list[str]:
        return [*super()._name_fields(), *(["Path"] if self.can_browse else [])]

    @cached_property
    def can_browse(self) -> bool:
        return self.visit.query("show") != "deleted" and (bool(self.folder) or has_folders(self.units))

    @property
    def by_folder(self) -> bool:
        return self.can_browse and (self.view == "folders" if self.view else not self.is_filtered)

    def read(self) -> Page[Any]:
        """The page that the address asks for. Its rows are then in `folders` and `files`."""
        if self.fault or not self.by_folder:
            page = self.page(self.units)
            self.files = list(page)
            return page
        with leaving_out_damaged(self.unsearched):
            matching = self.selection.apply(self.units, self.visit.actor).order_by(*self.sort.order)
        folders, own = read_folder(matching, self.folder)
        if len(folders) == 1 and not (own or self.is_filtered or "folder" in self.visit.request.GET):
            # All of the space lies in one folder, as a chart's files do, so that one is open from the start.
            self.folder = folders[0].path
            self.selection = self.selection.in_folder(self.folder, self.visit.actor)
            folders, own = read_folder(matching, self.folder)
        self.tally = Tally(len(own) + sum(each.units for each in folders))
        page = self.visit.paginate([*folders, *own])
        self.folders = [each for each in page if isinstance(each, Folder)]
        shown = self.units.filter(pk__in=page[len(self.folders) :])
        self.files = list(shown.order_by(*self.sort.order))
        self.show_matches(self.files)
        return page
