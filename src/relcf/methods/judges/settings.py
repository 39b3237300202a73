"""The settings that choose a judge and name the relations."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, ClassVar, Literal, Self, cast

from pydantic import model_serializer, model_validator

from relcf.backends.entailment import Entailment
from relcf.backends.llm import chat_model
from relcf.backends.llm.cache import ReplyCache
from relcf.backends.llm.settings import ModelSettings, ServerSettings
from relcf.errors import RelcfError, quoted
from relcf.methods.base import BaseMethod
from relcf.methods.counterfactuals import Splits
from relcf.methods.judges import llm
from relcf.methods.judges.entailment import by_entailment
from relcf.methods.judges.judgement import Judgement, relations_of
from relcf.methods.judges.names_file import read_relation_names
from relcf.records import Document, Record

_FLAGS = ("model", "base_url", "ask", "answers", "batch", "budget")


class JudgeSettings(BaseMethod, ModelSettings):
    """For a method that lets its user choose the judge. `model` and the server's settings are the judge's."""

    outputs: ClassVar[tuple[str, ...]] = ("ask", "answers")

    judge: Literal["rules", "entailment", "llm"] = "rules"
    """What decides the `supported` column."""
    relation_names: Path | dict[str, str] | None = None
    """Readable names for the relations: a JSON object like DocRED's `rel_info.json`, or a table of two columns."""

    @model_validator(mode="after")
    def _suits_the_judge(self) -> Self:
        if key := self.changed(*self._unused_settings()):
            flag = f"--{key.replace('_', '-')}" if key in _FLAGS else f"`{key}`"
            raise ValueError(f"{flag} has no effect on the {self.judge} judge. Leave it out, or set --judge to llm")
        if self.judge == "llm" and not self.model:
            raise ValueError("the llm judge needs --model, the language model that reads the documents")
        return self

    @model_serializer(mode="wrap")
    def _without_paths_or_servers(self, dump: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        hidden = {*ServerSettings.model_fields, *self._unused_settings()}
        table = {key: value for key, value in dump(self).items() if key not in hidden}
        if table.get("model") and not self.served:
            table["model"] = self.model_name
        if isinstance(self.relation_names, Path) and "relation_names" in table:
            table["relation_names"] = self.relation_names.name
        return table

    def _unused_settings(self) -> list[str]:
        takes_a_model = self.judge == "entailment" and not callable(self.model)
        unused = [] if self.judge == "llm" else list(ModelSettings.model_fields)
        return [key for key in unused if not (key == "model" and takes_a_model)]

    def select(self, splits: Splits[Record]) -> Splits[Record]:
        chosen = self.changed("judge", "relation_names")
        if chosen and not all(isinstance(record, Document) for records in splits.values() for record in records):
            flag = f"--{chosen.replace('_', '-')}"
            raise RelcfError(f"{flag} is for the labels of documents, and this corpus has sentences. Leave it out.")
        if self.relation_names is not None:
            relations = relations_of(cast(Splits[Document], splits))
            if relations and not self._given_names().keys() & set(relations):
                raise RelcfError(
                    f"--relation-names names none of the corpus's relations, such as {quoted(relations[0])}. "
                    "Give each relation as the corpus has it, and then its name."
                )
        return super().select(splits)

    def resolved(self, folder: Path) -> Self:
        # A server's name for its model is never a folder.
        is_a_folder = isinstance(self.model, str) and not self.remote and (folder / self.model).is_dir()
        return (
            super().resolved(folder).model_copy(update={"model": str(folder / str(self.model))} if is_a_folder else {})
        )

    def confirm(self, keys: Collection[str]) -> None:
        self.mark_set_by_recipe(keys)

    def name_relations(self, relations: Collection[str]) -> dict[str, str]:
        given = self._given_names()
        return {relation: given.get(relation) or name for relation, name in super().name_relations(relations).items()}

    def _given_names(self) -> dict[str, str]:
        given = self.relation_names
        return read_relation_names(given) if isinstance(given, Path) else given or {}

    def judge_support(self, splits: Splits[Document]) -> Judgement:
        if self.judge == "rules":
            return super().judge_support(splits)
        names = self.name_relations(relations_of(splits))
        with ReplyCache(self.cache_dir) as cache:
            if self.judge == "llm":
                return llm.by_llm(splits, names, chat_model(self, cache))
            assert not callable(self.model)
            return by_entailment(splits, names, Entailment(self.model, cache, option="--model"))

    def estimate(self, splits: Splits[Any]) -> Any:
        if self.judge != "llm":
            return super().estimate(splits)
        with ReplyCache(self.cache_dir) as cache:
            return llm.estimate(splits, self.name_relations(relations_of(splits)), chat_model(self, cache))
