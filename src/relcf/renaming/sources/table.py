"""Names from the user's own table."""

import random
from collections.abc import Iterator

from relcf.formats.name_table import ListedName, NameTable
from relcf.renaming.english import gazetteer
from relcf.renaming.entity_types import category_of
from relcf.renaming.name_lists import gender_of
from relcf.renaming.names import key
from relcf.renaming.sources import MOST_PROPOSALS, NameRequest, Proposal

_COUNTRY_TYPES = ("country", "nation")


class TableNames:
    def __init__(self, table: NameTable) -> None:
        self.table = table
        self._fitting: dict[tuple[str, str | None, bool], list[Proposal]] = {}

    def rows_for(self, entity_type: str) -> list[ListedName]:
        """The rows of this type, or else those of a type that means the same."""
        rows = [row for row in self.table.names if key(row.type) == key(entity_type)]
        category = category_of(entity_type)
        return rows or [row for row in self.table.names if category and category_of(row.type) == category]

    def propose(self, request: NameRequest, rng: random.Random) -> list[Proposal]:
        wanted = request.type, request.gender, request.kind in gazetteer.LARGE_KINDS
        if wanted not in self._fitting:
            self._fitting[wanted] = list(self._proposals(*wanted))
        fitting = self._fitting[wanted]
        return rng.sample(fitting, min(len(fitting), MOST_PROPOSALS))

    def _proposals(self, entity_type: str, gender: str | None, is_a_country: bool) -> Iterator[Proposal]:
        """A long table may have few rows of the wanted gender, so they go alone. With none, the guard decides."""
        rows = self.rows_for(entity_type)
        if is_a_country:  # A town's name would not pass for one.
            rows = [row for row in rows if gazetteer.look_up(row.name) or key(row.type) in _COUNTRY_TYPES]
        listed = [(row.name, row.gender or gender_of(row.name.split()[0])) for row in rows]
        for name, own in [row for row in listed if gender is None or row[1] in (None, gender)] or listed:
            yield Proposal(name, gender=own, reason=f"listed in {self.table.source}")
