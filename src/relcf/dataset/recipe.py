"""A recipe: everything that decides what a build makes, from `recipe.toml` and the options laid over it."""

import os
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt, create_model

from relcf._support.files import file_name
from relcf._support.settings import Settings, read_table, validate
from relcf.errors import RelcfError, get_logger, suggest
from relcf.formats import Rows
from relcf.methods.base import BaseMethod
from relcf.methods.counterfactuals import SOURCE_SPLITS
from relcf.methods.registry import DEFAULTS, method_named, methods

logger = get_logger(__name__)

RECIPE = "recipe.toml"


class SourceTable(Settings):
    """`[source]`: where the source corpus comes from, and the terms that come with it."""

    train: Path | None = None
    """The training file, or a pattern for its shards. Paths are relative to the recipe."""
    validation: Path | None = None
    """The validation file."""
    test: Path | None = None
    """The test file."""
    hub: str | None = None
    """A dataset on the Hub to read in place of files."""
    revision: str | None = None
    """That dataset's commit, tag or branch."""
    sample: bool = False
    """Read the bundled, model-written sample."""
    holdout: float | None = Field(default=None, gt=0, lt=1)
    """The share of train to set aside as the test split, by document."""
    format: str | None = None
    """The files' layout, if it is not recognised."""
    encoding: str | None = None
    """The files' encoding, such as `cp1252`, if it is not UTF-8 and they have no byte-order mark."""
    offsets: Literal["characters", "utf-16", "utf-8"] | None = None
    """What the offsets into raw text count, where the files cannot show it."""
    symmetric: list[str] = Field(default=[])
    """The relations that have no direction, beside those that the layout or the corpus is known to define so."""
    skip_invalid: bool = False
    """List invalid records and leave them out, where they would otherwise stop the build."""
    raise_limits: float = Field(default=1, ge=1)
    """Multiplies the limits on the size of the input."""
    license: str | None = None
    """The corpus's licence, as a Hub id such as `mit`. It goes on the card."""
    language: str | None = None
    """The corpus's ISO 639 code. Without it, English is recognised from the text."""
    citation: str | None = None
    """The corpus's BibTeX entry, for the card."""

    @property
    def files(self) -> dict[str, Path]:
        return {split: path for split in SOURCE_SPLITS if (path := getattr(self, split))}


class _Top(Settings):
    format_version: Literal[1] = 1
    """The version of the recipe's format."""
    name: str | None = None
    """The dataset's name, for the card."""
    method: str | None = None
    """The default is `covered` for documents and `pspc` for sentences."""
    seed: int = 0
    """The random seed."""
    limit: PositiveInt | None = None
    """Read only this many rows of each split."""
    source: SourceTable = SourceTable()


def recipe_file() -> type[_Top]:
    """The model of `recipe.toml`: the keys at its top, `[source]`, and the tables of every registered method."""
    tables: dict[str, dict[str, Any]] = defaultdict(dict)
    for method in methods().values():
        for key in method.own_settings():
            info = method.model_fields[key]
            tables[method.table_of(key)].setdefault(key, (info.annotation, info))
    models = {name: create_model(name, __base__=Settings, **keys) for name, keys in tables.items()}
    fields: dict[str, Any] = {name: (model, None) for name, model in models.items()}
    return create_model("RecipeFile", __base__=_Top, **fields)


@dataclass(frozen=True)
class Recipe:
    """`rows` are the splits that were given in memory, and `method` is None until the corpus has chosen one.

    The method's settings wait in `tables`, as the file has them, and in `options`.
    """

    source: SourceTable
    name: str | None = None
    seed: int = 0
    limit: int | None = None
    method: type[BaseMethod] | BaseMethod | None = None
    rows: Mapping[str, Rows] = field(default_factory=dict)
    tables: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    folder: Path = Path()

    @property
    def chosen_seed(self) -> object:
        """The seed that the method will have, which is needed before the corpus has chosen a method."""
        return self.options.get("seed", self.method.seed if isinstance(self.method, BaseMethod) else self.seed)

    def configured_method(self, unit: str) -> tuple[BaseMethod, set[str]]:
        """The method with its settings, and the settings that only the file set. `unit` chooses the default method."""
        chosen = self.method or DEFAULTS[unit]
        kind = type(chosen) if isinstance(chosen, BaseMethod) else chosen
        for key in self.options.keys() - kind.model_fields.keys():
            owner = next(name for name, other in methods().items() if key in other.model_fields)
            flag = f"--{key.replace('_', '-')}"
            raise RelcfError(f"{flag} has no effect on the method {kind.name}. Leave it out, or use --method {owner}.")
        language = {"language": self.source.language} if self.source.language else {}
        if isinstance(chosen, BaseMethod):
            given = {key: getattr(chosen, key) for key in chosen.model_fields_set}
            return validate(kind, language | given | dict(self.options), where="The options"), set()

        tables = {key: self.tables.get(kind.table_of(key), {}) for key in kind.own_settings()}
        from_file = {key: table[key] for key, table in tables.items() if key in table and key not in self.options}
        where = f"{self.folder / RECIPE} and the options" if from_file else "The options"
        method = validate(kind, {"seed": self.seed} | language | from_file | dict(self.options), where=where)
        # A path among the options is taken from the working folder, if it is there or is yet to be written.
        here = {k: getattr(method, k) for k, value in self.options.items() if _exists(value) or k in kind.outputs}
        return method.resolved(self.folder).model_copy(update=here), set(from_file)

    def public(self, method: BaseMethod) -> dict[str, Any]:
        """The recipe as the manifest records it: only the method that ran, and no local paths."""
        top = {"format_version": 1, "name": self.name, "method": method.name, "seed": method.seed, "limit": self.limit}
        table: dict[str, Any] = {key: value for key, value in top.items() if value is not None}
        source = self.source.model_copy(update={"language": method.language})
        files = {split: file_name(path) for split, path in source.files.items()}
        table["source"] = source.model_dump(mode="json", exclude_defaults=True) | files
        for key, value in method.public().items():
            table.setdefault(method.table_of(key), {})[key] = value
        return table


def read_recipe(folder: Path | None, options: Mapping[str, Any]) -> Recipe:
    """The folder's recipe, if it has one, with `options` laid over it. An option that is None is not given."""
    given, model = _given(options), recipe_file()
    path = folder / RECIPE if folder and (folder / RECIPE).exists() else None
    table = read_table(path, model) if path else {}
    source = table.setdefault("source", {})
    if (named := _corpus_of(source)) and _corpus_of(given) not in (None, named):
        logger.info(f"The options name another corpus than {path}, so its [source] and its licence are not used.")
        source.clear()
    source |= {split: path.parent / str(source[split]) for split in SOURCE_SPLITS if path and source.get(split)}

    rows = {split: given[split] for split in SOURCE_SPLITS if not isinstance(given.get(split, ""), str)}
    source |= {key: value for key, value in given.items() if key in SourceTable.model_fields} | dict.fromkeys(rows)
    table |= {key: given[key] for key in ("name", "limit") if key in given}
    checked = validate(model, table, where=f"{path} and the options" if path else "The options")
    if bool(checked.source.files or rows) + bool(checked.source.hub) + checked.source.sample != 1:
        raise RelcfError("Give one source corpus: files (--train, --validation, --test), --from-hub ID, or --sample.")
    settings = {key for method in methods().values() for key in method.model_fields} - {*SOURCE_SPLITS, "limit"}
    return Recipe(
        checked.source,
        checked.name,
        checked.seed,
        checked.limit,
        _method(given.get("method", checked.method)),
        rows,
        tables=table,
        options={key: value for key, value in given.items() if key in settings},
        folder=folder or Path(),
    )


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set, under the recipe's names for them, with paths as text."""
    known = {"name", "method", "limit", "from_hub", *SourceTable.model_fields}
    known |= {key for method in methods().values() for key in method.model_fields}
    for key in options.keys() - known:
        raise TypeError(f"{key!r} is not an option of a build. {suggest(key, sorted(known))}")
    given = {
        "hub" if key == "from_hub" else key: os.fspath(value) if isinstance(value, os.PathLike) else value
        for key, value in options.items()
        if value is not None
    }
    for split in SOURCE_SPLITS:
        if isinstance(splits := given.get(split), Mapping):
            alone = split == "train" and not given.keys() & {"validation", "test"}
            given |= _splits_of(splits, SOURCE_SPLITS if alone else (split,))
    return given


def _splits_of(splits: Mapping[str, Any], wanted: tuple[str, ...]) -> dict[str, Any]:
    """The wanted splits of a `DatasetDict`, where validation may be called dev."""
    names = {"validation" if name == "dev" and "validation" not in splits else name: name for name in map(str, splits)}
    if not names.keys() & set(wanted):
        raise RelcfError(
            f"--{wanted[0]} is a mapping with the keys {', '.join(names.values())}, and none of them is "
            f"{' or '.join(wanted)}. Give one split, or a list of rows."
        )
    if len(wanted) > 1 and (unused := [name for name in names if name not in wanted]):
        logger.warning(f"Only train, validation and test are read, so these splits are not: {', '.join(unused)}.")
    return {split: splits[names[split]] if split in names else "" for split in wanted}


def _method(method: object) -> type[BaseMethod] | BaseMethod | None:
    if isinstance(method, str):
        return method_named(method)
    kind = method if isinstance(method, type) else type(method)
    if method is not None and not (issubclass(kind, BaseMethod) and hasattr(kind, "name")):
        raise RelcfError(f"--method is a {kind.__name__}. Give a method's name, or a relcf.Method that has a `name`.")
    return method  # type: ignore[return-value]


def _corpus_of(source: Mapping[str, Any]) -> str | None:
    """What tells one source corpus from another. Files are laid over files, split by split."""
    if source.get("hub"):
        return f"hub {source['hub']}"
    has_files = any(source.get(split) is not None for split in SOURCE_SPLITS)
    return "sample" if source.get("sample") else "files" if has_files else None


def _exists(value: object) -> bool:
    return isinstance(value, str) and os.path.exists(value)  # noqa: PTH110  `Path.exists` raises on a long string.
