"""Write a merged value into the local text with the fewest edits."""

from collections.abc import Callable
from dataclasses import dataclass

from functions.merge.trees import TreeMerge
from functions.model.draft import DraftResource
from functions.text.alignment import matching_pairs
from functions.values import Place, Value


@dataclass(frozen=True)
class MergeWriter:
    ours: DraftResource
    tree: TreeMerge
    portable: Callable[[Place], Value] | None = None  # gives a value of upstream's with its comments and spelling

    def write(self, place: Place, old: Value, new: Value) -> None:
        if new is old:
            return
        if id(new) not in self.tree.built:
            self.ours.overwrite(place, self._carried(new))
        elif isinstance(new, dict):
            for key, value in new.items():
                if key in old:
                    self.write((*place, key), old[key], value)
                else:
                    self.ours.set((*place, key), self._carried(value))
            for key in old:
                if key not in new:
                    self.ours.delete((*place, key))
        else:
            self._rearrange(place, old, new, self.tree.built[id(new)][1])

    def _carried(self, value: Value) -> Value:
        taken = self.tree.taken.get(id(value))
        return self.portable(taken[1]) if self.portable and taken else value

    def _rearrange(self, place: Place, old: list[Value], new: list[Value], origins: list[int | None]) -> None:
        """Move as few elements as possible. One that moves takes its text along, and any edit made to it."""
        for value, origin in zip(new, origins, strict=True):
            if origin is not None:
                self.write((*place, origin), old[origin], value)
        staying = {now: was for was, now in matching_pairs(range(len(old)), origins)}
        arriving = {
            position: self._carried(new[position]) if origin is None else self.ours.portable((*place, origin))
            for position, origin in enumerate(origins)
            if position not in staying
        }
        for index in sorted(set(range(len(old))).difference(staying.values()), reverse=True):
            self.ours.delete((*place, index))
        for position, element in arriving.items():
            self.ours.insert((*place, position), element)
