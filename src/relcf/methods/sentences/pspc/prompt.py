"""The requests that a chat model gets: templates, filled from the schema and a sentence."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import cycle, islice, permutations
from pathlib import Path
from typing import Any, ClassVar

from jinja2 import FileSystemLoader, StrictUndefined, TemplateError
from jinja2.sandbox import SandboxedEnvironment
from pydantic import Field, NonNegativeInt

from relcf._support.settings import Settings
from relcf.backends.llm.chat import Request
from relcf.errors import RelcfError, suggest
from relcf.methods.sentences.gap import Form, Gap, find_gap
from relcf.methods.sentences.pspc.rounds import Brief
from relcf.methods.sentences.schema import UNRELATED, Schema
from relcf.records import Sentence

NO_RELATION = "none"
_BUILT_IN = Path(__file__).with_name("templates")
_TOKENS_A_FIELD = 45
_WORDINGS = 2


class PromptSettings(Settings):
    """What shapes the prompt. The first four are the paper's ablations."""

    recalls_scenarios: ClassVar[bool] = True

    aspects: tuple[str, ...] = Field(default=("form", "usage", "purpose"), min_length=1)
    """The properties by which the model describes each entity."""
    scenarios: int = Field(default=3, ge=2)
    """How many scenarios the model recalls."""
    examples: NonNegativeInt = 2
    """Worked examples in the prompt."""
    decisive_scenario: bool = True
    """Have the model name the original's scenario before it chooses another."""
    revised_prompt: bool = True
    """Add to the paper's prompt: explain direction and split terms, and have the verifier check sense."""
    templates: Path | None = None
    """A folder with your versions of the Jinja files in `relcf/methods/sentences/pspc/templates`."""


class Prompts:
    """Builds the requests to edit and to verify a sentence. `fields` are the steps that an edit's reply holds."""

    def __init__(self, schema: Schema, settings: PromptSettings) -> None:
        self._schema = schema
        self._revised = revised = settings.revised_prompt
        self._templates = _templates(settings.templates)
        decisive = ("decisive_scenario",) if settings.decisive_scenario else ()
        recall = ("properties", "scenarios", *decisive, "new_scenario") if settings.recalls_scenarios else ()
        self.fields = ("causal_term", *recall, "new_relation", *("new_term",) * revised, "new_sentence")
        self.verdict_fields = ("evidence", "makes_sense", "relation") if revised else ("evidence", "relation")
        relations = [
            {
                "names": [label.shown for label in schema.labels.values() if label.relation is relation],
                "description": relation.description,
                "examples": relation.examples,
            }
            for relation in schema.relations
        ]
        shared = {"relations": relations, "revised": revised, "direction": _direction(schema)}
        steps = {"fields": self.fields, "aspects": settings.aspects, "scenarios": settings.scenarios}
        shown = {"short_examples": short_examples(schema, settings.examples), "wordings": _wordings(schema)}
        self._opening = [_message("system", self._render("instructions", **shared, **steps, **shown))]
        for sentence, answer in worked_examples(schema, settings, self.fields):
            reply = json.dumps(answer, ensure_ascii=False, indent=1)
            self._opening += [self._question(sentence, labelled=True), _message("assistant", reply)]
        self._verifier = _message("system", self._render("verifier", **shared))

    def editing(self, brief: Brief) -> Request:
        sentence, classes = brief.sentence, self._schema.classes
        question, choices = self._question(sentence, labelled=True), self._choices(sentence)
        others = tuple(label.name for label in self._schema.options(sentence) if label.name != sentence.relation)
        is_negative = classes[str(sentence.relation)].negative
        wanted = [classes[name].shown for name in brief.labels]
        if is_steered := brief.labels != others or brief.rejected or is_negative:
            rejected = brief.rejected and asdict(brief.rejected)
            if rejected and rejected["relation"] in classes:
                rejected["relation"] = classes[rejected["relation"]].shown
            values = {"wanted": wanted, "rejected": rejected, "unrelated": UNRELATED, "is_negative": is_negative}
            question = _message("user", f"{question['content']}\n{self._render('steer', **values)}")
        if self._revised or is_steered:
            choices = (*wanted, NO_RELATION)
        fields = dict.fromkeys(self.fields, ()) | {"new_relation": choices}
        expected = _TOKENS_A_FIELD * len(fields) + len(sentence.text) // 4
        return Request((*self._opening, question), fields, expected)

    def verifying(self, sentence: Sentence) -> Request:
        """Return a request that holds neither this sentence's label nor the sentence that it was made from."""
        choices = {"evidence": (), "makes_sense": ("yes", "no"), "relation": self._choices(sentence)}
        fields = {name: choices[name] for name in self.verdict_fields}
        return Request((self._verifier, self._question(sentence, labelled=False)), fields, _TOKENS_A_FIELD)

    def _choices(self, sentence: Sentence) -> tuple[str, ...]:
        return (*(label.shown for label in self._schema.options(sentence)), NO_RELATION)

    def _question(self, sentence: Sentence, *, labelled: bool) -> Mapping[str, str]:
        allowed = [label.shown for label in self._schema.options(sentence)]
        text = self._render(
            "question",
            sentence=sentence.tagged,
            head=sentence.name(sentence.head),
            tail=sentence.name(sentence.tail),
            head_type=sentence.head.type,
            tail_type=sentence.tail.type,
            relation=self._schema.classes[str(sentence.relation)].shown if labelled else None,
            allowed=allowed if len(allowed) < len(self._schema.labels) else None,
        )
        return _message("user", text)

    def _render(self, name: str, /, **values: Any) -> str:
        try:
            return self._templates.get_template(f"{name}.jinja").render(values).strip()
        except (TemplateError, UnicodeError) as error:
            raise RelcfError(f"The template {name}.jinja: {error}. It may use: {', '.join(values)}.") from error


def worked_examples(
    schema: Schema, settings: PromptSettings, fields: Sequence[str]
) -> list[tuple[Sentence, dict[str, str]]]:
    """Return the in-context examples: the schema's made-up instance, and an answer for each other scenario of it."""
    if not settings.examples or (not schema.example and any(relation.examples for relation in schema.relations)):
        return []
    if not (example := schema.example):
        raise RelcfError(f"The schema {schema.name!r} has no [example]. Add one, or set examples = 0 under [pspc].")
    if missing := [aspect for aspect in settings.aspects if aspect not in example.properties]:
        raise RelcfError(
            f"The example in the schema {schema.name!r} has no aspect {missing[0]!r}. Add it to [example.properties], "
            f"or choose `aspects` from: {', '.join(example.properties)}."
        )
    own = example.scenarios[0]
    sentence = Sentence.from_tagged("example", own.sentence, own.relation)
    # Without the decisive step, the instance's own scenario is not shown at all (appendix B.1.3).
    skipped = 0 if settings.decisive_scenario else 1
    shown = list(enumerate(example.scenarios[skipped : skipped + settings.scenarios], 1))
    if len(shown) < settings.scenarios and "scenarios" in fields:
        raise RelcfError(
            f"The example in the schema {schema.name!r} can show {len(shown)} scenarios, and the recipe asks for "
            f"{settings.scenarios}. Lower `scenarios`, or add some to the example."
        )
    properties = [
        f"{sentence.name(span)}: "
        + "; ".join(f"{aspect}: {example.properties[aspect][i]}" for aspect in settings.aspects)
        for i, span in enumerate((sentence.head, sentence.tail))
    ]
    # Unless each scenario names its relation, a small model tells the original's three times.
    marks = {n: f"[{schema.labels[each.relation].shown}] " if settings.revised_prompt else "" for n, each in shown}
    common = {
        "causal_term": own.term,
        "properties": ". ".join(properties) + ".",
        "scenarios": " ".join(f"({number}) {marks[number]}{scenario.story}" for number, scenario in shown),
        "decisive_scenario": f"(1), which is {schema.labels[own.relation].shown}.",
    }
    others = cycle((number, scenario) for number, scenario in shown if scenario is not own)
    answers = [
        common
        | {
            "new_scenario": f"({number})",
            "new_relation": schema.labels[new.relation].shown,
            "new_term": new.term,
            "new_sentence": new.sentence,
        }
        for number, new in islice(others, settings.examples)
    ]
    return [(sentence, {field: answer[field] for field in fields}) for answer in answers]


def short_examples(schema: Schema, count: int) -> list[dict[str, str]]:
    """For a schema without a made-up instance: its relations' own sentences, edited with each other's phrases."""
    found: dict[str, dict[str, str]] = {}
    labels = [] if schema.example else [label for label in schema.labels.values() if not label.swapped]
    for old, new in permutations(labels, 2):
        for tagged in old.relation.examples if old.relation.types == new.relation.types else ():
            sentence = Sentence.from_tagged("example", tagged, old.name)
            gap, phrases = find_gap(sentence), new.phrases(new.relation, sentence, held_out=False)
            if isinstance(gap, Gap) and gap.guess_form() == Form() and phrases:
                answer = {"causal_term": gap.term.strip(), "new_relation": new.shown, "new_term": phrases[0]}
                answer["new_sentence"] = gap.fill(sentence, phrases[0])
                found.setdefault(old.name, {"sentence": tagged, "relation": old.shown} | answer)
    return list(found.values())[:count]


def _wordings(schema: Schema) -> dict[str, list[str]]:
    """A few phrases for each label. Without them a small model names a new relation, and writes the old one again."""
    pair, wordings = Sentence.from_tagged("example", "<e1>A</e1> <e2>B</e2>", None), {}
    for label in schema.labels.values():
        scenarios = (label.relation, *label.relation.scenarios)
        firsts = (phrase for each in scenarios for phrase in label.phrases(each, pair, held_out=False)[:1])
        wordings[label.shown] = list(dict.fromkeys(firsts))[:_WORDINGS]
    return {name: phrases for name, phrases in wordings.items() if phrases}


def _direction(schema: Schema) -> dict[str, str] | None:
    """A phrase of a two-way relation, with the relation's name for each order of the tags."""
    for relation in (relation for relation in schema.relations if relation.two_way):
        for phrase in (phrase for scenario in (relation, *relation.scenarios) for phrase in scenario.phrases):
            forward, back = (label.shown for label in schema.labels.values() if label.relation is relation)
            return {"phrase": phrase, "forward": forward, "back": back}
    return None


def _templates(folder: Path | None) -> SandboxedEnvironment:
    """Load the templates. One in the user's `folder` replaces the built-in one of the same name."""
    names = sorted(path.name for path in _BUILT_IN.glob("*.jinja"))
    own = sorted(path.name for path in folder.glob("*.jinja")) if folder else []
    if folder and not own:
        raise RelcfError(f"templates: {folder} holds none of {', '.join(names)}.")
    if unknown := next((name for name in own if name not in names), None):
        raise RelcfError(f"templates: nothing reads {unknown} in {folder}. {suggest(unknown, names)}")
    loader = FileSystemLoader([folder, _BUILT_IN] if folder else _BUILT_IN, encoding="utf-8-sig")
    environment = SandboxedEnvironment(loader=loader, undefined=StrictUndefined, trim_blocks=True)
    environment.filters["quoted"] = lambda text: json.dumps(text, ensure_ascii=False)
    return environment


def _message(role: str, content: str) -> Mapping[str, str]:
    return {"role": role, "content": content}
