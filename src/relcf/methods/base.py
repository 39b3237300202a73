"""`BaseMethod`: what a build, a card, a report and a check need to know of a way to make counterfactuals."""

import random
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, Field

from relcf._support.files import default_cache_dir
from relcf._support.progress import track
from relcf._support.settings import Settings
from relcf.errors import RelcfError
from relcf.formats import Problem
from relcf.methods.counterfactuals import Counterfactual, Generated, Origin, Reject, Sink, Splits
from relcf.methods.judges.judgement import Judgement, by_rules
from relcf.methods.rows import Row, RowMaker, counterfactual_from_row
from relcf.records import Document, Record
from relcf.relation_names import relation_name

Filter = Callable[[Row, Row], str | None]

REGISTERED: dict[str, type["BaseMethod"]] = {}


class About(BaseModel, frozen=True):
    """What a method says of itself. The manifest stores it, so a dataset is described without its method's code."""

    title: str
    summary: str
    keeps_label: bool
    limits: tuple[str, ...]
    citation: str
    credit: str


class BaseMethod(Settings):
    """A way to make counterfactuals. `relcf.Method` adds `generate`, and documents the attributes."""

    name: ClassVar[str]
    unit: ClassVar[Literal["documents", "sentences", "any"]] = "any"
    keeps_label: ClassVar[bool] = True
    title: ClassVar[str] = ""
    summary: ClassVar[str] = ""
    limits: ClassVar[Sequence[str]] = ()
    citation: ClassVar[str] = ""
    credit: ClassVar[str] = ""
    # The settings that name a file which need not exist yet.
    outputs: ClassVar[tuple[str, ...]] = ()

    seed: int = Field(default=0, exclude=True)
    language: str | None = Field(default=None, exclude=True)
    filters: Sequence[Filter] = Field(default=(), exclude=True)
    cache_dir: Path = Field(default_factory=default_cache_dir, exclude=True)

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if "name" not in vars(cls):
            return
        if not re.fullmatch(r"[a-z][a-z0-9_-]*", cls.name):
            raise RelcfError(f"{cls.__name__}.name is {cls.name!r}. Use lower-case letters, digits and hyphens.")
        # A user's own name may be taken again, because a notebook's cell is run many times.
        if cls.name in REGISTERED and REGISTERED[cls.name].is_built_in():
            raise RelcfError(f"{cls.name!r} is one of relcf's own methods. Give {cls.__name__} another name.")
        REGISTERED[cls.name] = cls

    def __str__(self) -> str:
        return repr(self)

    def __repr_args__(self) -> list[tuple[str | None, Any]]:
        return [(key, value) for key, value in super().__repr_args__() if key in self.model_fields_set]

    def edit(self, row: Row, rng: random.Random) -> Row | str:
        """Return the counterfactual of one row, or the reason why it has none.

        `row` is a copy, in a built dataset's columns and with its relation by name. `rng` is seeded for this row.
        """
        raise RelcfError(f"{type(self).__name__} has no `edit(self, row, rng)`, so it cannot edit a single row.")

    def for_build(self, corpus: Splits[Record], folder: Path | None, last: Mapping[str, Any]) -> Self:
        """The method with what it takes from the whole corpus, and from the user's edits in the dataset's folder.

        `last` holds the `details` of the dataset that is there now, if there is one.
        """
        return self

    def select(self, splits: Splits[Record]) -> Splits[Record]:
        """The factual rows of the dataset."""
        return splits

    def name_relations(self, relations: Collection[str]) -> dict[str, str]:
        """A readable name for each relation."""
        return {relation: relation_name(relation) for relation in relations}

    def judge_support(self, splits: Splits[Document]) -> Judgement:
        """Which labels the documents' text supports, whatever their entities are called."""
        return by_rules(splits)

    def make(self, splits: Splits[Any], sink: Sink | None) -> Generated:
        """The counterfactuals of whole splits. Those of documents may go to `sink` as they are made."""
        rows, kept, rejects = RowMaker(splits), [], []
        for split, records in splits.items():
            for position in track(range(len(records)), f"Editing {split}"):
                origin = Origin(split, position)
                edited = self.edit(rows.factual(split, position), random.Random(f"{self.seed} {split} {position}"))
                if isinstance(edited, str):
                    rejects.append(Reject(origin, edited))
                    continue
                where = f"{type(self).__name__}.edit, on row {position} of {split}"
                made = counterfactual_from_row(edited, records[position], origin, self.keeps_label, where)
                if isinstance(made, Reject):
                    rejects.append(made)
                else:
                    kept.append(made)
        return Generated(kept, rejects)

    def filtered(self, generated: Generated, rows: RowMaker) -> Generated:
        """`generated`, with the counterfactuals that a filter turns down moved to its rejects."""
        kept, rejects = [], list(generated.rejects)
        for made in generated.kept:
            if reject := self.filter_out(made, rows):
                rejects.append(reject)
            else:
                kept.append(made)
        return replace(generated, kept=kept, rejects=rejects)

    def finalized(self, generated: Generated, splits: Splits[Any]) -> Generated:
        """The last word on what the filters left, before it is written. Only the main process calls it."""
        return generated

    def drafts(self, splits: Splits[Any]) -> dict[str, str]:
        """TOML files for the user to edit, by their names in the dataset's folder."""
        return {}

    def filter_out(self, made: Counterfactual, rows: RowMaker) -> Reject | None:
        """The reject that the first filter with an objection makes of a counterfactual."""
        for rule in self.filters:
            reason = rule(rows.factual(made.origin.split, made.origin.position), rows.counterfactual(made))
            if reason is None:
                continue
            if not isinstance(reason, str) or not reason.strip():
                raise RelcfError(
                    f"The filter {object_name(rule)} returned {reason!r}. Return None to keep a counterfactual, or "
                    "the reason to reject it, as text."
                )
            return Reject(made.origin, reason, f"from the filter {object_name(rule)}")
        return None

    def estimate(self, splits: Splits[Any]) -> Any:
        """What `make` would cost in requests to a language model."""
        name = self.title if self.title.isupper() else self.name
        raise RelcfError(f"--dry-run estimates the cost of calls to an LLM, and {name} makes none. Leave it out.")

    def confirm(self, keys: Collection[str]) -> None:
        """Called before `make`, with the settings that only a recipe file set. Someone else may have written it."""

    @classmethod
    def find_faults(
        cls,
        recipe: dict[str, Any],
        details: dict[str, Any],
        splits: Splits[Record],
        counterfactuals: Sequence[Counterfactual],
    ) -> tuple[list[Problem], dict[str, int]]:
        """For `relcf check`: the faults of a built dataset's rows, and a count of each kind that was searched for."""
        return [], {}

    @classmethod
    def table_of(cls, setting: str) -> str:
        """The table of a recipe that holds a setting."""
        return cls.name

    @classmethod
    def own_settings(cls) -> list[str]:
        """The settings that stand in this method's tables of a recipe."""
        return [key for key in cls.model_fields if key not in BaseMethod.model_fields]

    def resolved(self, folder: Path) -> Self:
        """The method with its paths taken from `folder`, where the recipe is."""
        paths = {key: folder / value for key in self.own_settings() if isinstance(value := getattr(self, key), Path)}
        return self.model_copy(update=paths)

    def public(self) -> dict[str, Any]:
        """The settings as the manifest records them: plain values, and no local paths."""
        table = self.model_dump(mode="json", exclude_none=True, fallback=object_name)
        return table | {key: value.name for key in table if isinstance(value := getattr(self, key), Path)}

    def python_objects(self) -> list[str]:
        """The options that a recipe cannot hold, because they are the user's own code."""
        settings = [key for key in self.own_settings() if _is_code(getattr(self, key))]
        return ["method"] * (not self.is_built_in()) + settings + ["filters"] * bool(self.filters)

    @classmethod
    def about(cls) -> About:
        return About.model_validate(
            {key: getattr(cls, key) for key in About.model_fields} | {"title": cls.title or cls.name}
        )

    @classmethod
    def is_built_in(cls) -> bool:
        return cls.__module__.startswith("relcf.")


def _is_code(value: object) -> bool:
    return callable(value) or not isinstance(value, str | int | float | Path | Collection | None)


def object_name(value: object) -> str:
    """What a function or another Python object is called in a manifest. Its `repr` could hold an address or a path."""
    return getattr(value, "__name__", type(value).__name__)
