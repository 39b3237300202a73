"""PSPC for small models: the code walks the paper's steps, and the model only ranks the schema's options."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from relcf.backends.llm.likelihood import Likelihood, Text
from relcf.errors import RelcfError
from relcf.methods.counterfactuals import Origin
from relcf.methods.sentences.edit import Failure, Proposal, Proposals
from relcf.methods.sentences.gap import Form
from relcf.methods.sentences.method import shuffled
from relcf.methods.sentences.pspc.rounds import Brief, Briefs
from relcf.methods.sentences.schema import Label, Scenario, Schema
from relcf.methods.sentences.slots import PERSON_TYPES, Slot, find_slot
from relcf.records import Sentence, Span

# The probability that each entity is of each kind of thing, such as a container or an event.
EntityKinds = Mapping[Span, Mapping[str, float]]

_NEUTRAL_PHRASE = "was linked to"
_LEAST_FIT = 0.25
# A phrase's own likelihood counts half, or the shortest and commonest phrase would always win.
_PHRASE_WEIGHT, _FIT_WEIGHT = 0.5, 3.0
_MOST_SURPRISE = 12.0
_WORDS_AFTER, _WORDS_FOR_FORM = 6, 20


@dataclass(frozen=True)
class _Choice:
    """A scenario for this sentence, with each phrase as `Slot.parts` writes it.

    `fit` is the probability that the entities are of the kinds that it needs.
    """

    label: Label
    texts: tuple[tuple[str, str], ...]
    fit: float


@dataclass(frozen=True)
class _Wording:
    """`surprise` is how much less likely the words after the term have become, in nats."""

    choice: _Choice
    text: tuple[str, str]
    score: float
    surprise: float


@dataclass(frozen=True)
class GuidedEditor:
    """`scenarios` are worded in full for each sentence. Without `use_kinds` this is the three-step baseline.

    Each step is taken for all the sentences at once, so that the model reads them in few passes.
    """

    schema: Schema
    likelihood: Likelihood
    scenarios: int
    use_kinds: bool

    def propose(self, briefs: Briefs) -> Proposals:
        self._require_phrases(briefs)
        found = {origin: find_slot(brief.sentence) for origin, brief in briefs.items()}
        slots = {origin: slot for origin, slot in found.items() if isinstance(slot, Slot)}
        kinds = self._entity_kinds(slots)
        forms = self._forms(slots, kinds)
        choices = {o: self._choices(briefs[o], slots[o], forms[o], kinds[o], o.split == "test") for o in slots}
        crowded = {origin: each for origin, each in choices.items() if len(each) > self.scenarios}
        for origin, leads in self._rank(slots, crowded, "Ranking scenarios", phrases=1).items():
            choices[origin] = [lead.choice for lead in leads[: self.scenarios]]
        wordings = self._rank(slots, choices, "Wording")
        failures: Proposals = {origin: slot for origin, slot in found.items() if isinstance(slot, Failure)}
        return failures | {origin: self._best(slots[origin], kinds[origin], wordings[origin]) for origin in slots}

    def _require_phrases(self, briefs: Briefs) -> None:
        for key in sorted({"test_phrases" if origin.split == "test" else "phrases" for origin in briefs}):
            reverse = key.replace("phrases", "reverse")
            if not any(getattr(scenario, key) or getattr(scenario, reverse) for scenario in self.schema.scenarios):
                raise RelcfError(
                    f"The guided mode words these edits with the schema's `{key}`, and {self.schema.name!r} has none. "
                    "Add some to each relation, or use a hosted --model."
                )

    def _entity_kinds(self, slots: Mapping[Origin, Slot]) -> dict[Origin, EntityKinds]:
        """Rank each entity's kinds after a list of examples, among the kinds that its role in the sentence allows."""
        if not (self.use_kinds and (kinds := self.schema.kinds)):
            return {origin: {} for origin in slots}
        lines = [f"The {noun} ({kind})\n" for kind, nouns in kinds.items() for noun in nouns]
        # In any regular order, the model would guess the next kind without reading the noun.
        examples = "".join(lines[i] for i in shuffled(range(len(lines)), seed=0))
        sentences = [slot.sentence for slot in slots.values()]
        texts = [(f"The {s.name(span)} (", kind) for s in sentences for span in (s.head, s.tail) for kind in kinds]
        scores = self.likelihood.score(texts, "Describing entities", preamble=examples)

        def of(sentence: Sentence) -> EntityKinds:
            label, found = self.schema.classes[str(sentence.relation)], {}
            for span, allowed in zip(label.arguments(sentence), label.relation.kinds, strict=True):
                weights = {kind: math.exp(scores[f"The {sentence.name(span)} (", kind][1]) for kind in allowed or kinds}
                found[span] = {kind: weight / sum(weights.values()) for kind, weight in weights.items()}
            return found

        return dict(zip(slots, map(of, sentences), strict=True))

    def _forms(self, slots: Mapping[Origin, Slot], kinds: Mapping[Origin, EntityKinds]) -> dict[Origin, Form]:
        """Choose each new term's grammatical form. The old term settles it where it can, and the model otherwise."""
        forms = {origin: slot.forms(person=_is_person(slot.sentence, kinds[origin])) for origin, slot in slots.items()}
        texts = {
            origin: [
                (
                    slots[origin].gap.before,
                    f"{opening} {Form(options[0].plural)(_NEUTRAL_PHRASE)}",
                    *_rest(slots[origin]),
                )
                for opening in ("", f" {options[1].relative}")
            ]
            for origin, options in forms.items()
            if len(options) > 1
        }
        scores = self.likelihood.score([text for pair in texts.values() for text in pair], "Parsing")
        odds = {o: sum(scores[one]) - sum(scores[other]) + slots[o].gap.verb_odds for o, (one, other) in texts.items()}
        return {origin: options[odds.get(origin, 1) <= 0] for origin, options in forms.items()}

    def _choices(self, brief: Brief, slot: Slot, form: Form, kinds: EntityKinds, held_out: bool) -> list[_Choice]:
        sentence, classes, choices = brief.sentence, self.schema.classes, []
        refused = brief.rejected.relation if brief.rejected else None
        for label in (classes[name] for name in brief.labels if name != refused):
            for scenario in (label.relation, *label.relation.scenarios):
                fit = math.prod(
                    sum(kinds[span].get(kind, 0) for kind in needed) if kinds and needed else 1
                    for span, needed in zip(label.arguments(sentence), scenario.kinds, strict=True)
                )
                written = (slot.parts(phrase, form) for phrase in label.phrases(scenario, sentence, held_out=held_out))
                texts = tuple(dict.fromkeys(text for text in written if text and text != _old(slot)))
                if texts and fit >= _LEAST_FIT and _may_replace(scenario, label, classes[str(sentence.relation)]):
                    choices.append(_Choice(label, texts, fit))
        return choices

    def _rank(
        self,
        slots: Mapping[Origin, Slot],
        choices: Mapping[Origin, Sequence[_Choice]],
        description: str,
        phrases: int | None = None,
    ) -> dict[Origin, list[_Wording]]:
        """Score the first `phrases` of each choice in its sentence, and return them with the best first."""
        options = {o: [(choice, text) for choice in choices[o] for text in choice.texts[:phrases]] for o in choices}
        rests = {origin: _rest(slots[origin], _WORDS_AFTER) for origin in options if options[origin]}
        texts = [(*text, *rests[o]) for o in rests for text in (_old(slots[o]), *(text for _, text in options[o]))]
        scores = self.likelihood.score(texts, description)

        def worded(origin: Origin, choice: _Choice, text: tuple[str, str]) -> _Wording:
            old, new = (scores[*each, *rests[origin]] for each in (_old(slots[origin]), text))
            surprise = sum(old[2:]) - sum(new[2:])
            score = _PHRASE_WEIGHT * (sum(new[:2]) - old[0]) - surprise + _FIT_WEIGHT * math.log(choice.fit)
            return _Wording(choice, text, score, surprise)

        return {o: sorted((worded(o, *option) for option in options[o]), key=lambda w: -w.score) for o in options}

    def _best(self, slot: Slot, kinds: EntityKinds, wordings: list[_Wording]) -> Proposal | Failure:
        entities = _entities(slot.sentence, kinds)
        if not wordings:
            return Failure("no-scenario", f"no other relation has a phrase for {entities}, in this order")
        fluent = [wording for wording in wordings if wording.surprise <= _MOST_SURPRISE]
        best, by_label = (fluent or wordings)[0], {wording.choice.label.name: wording for wording in reversed(fluent)}
        scenarios = [f'"{slot.term}" ({self.schema.classes[str(slot.sentence.relation)].shown}, decisive)']
        scenarios += [f'"{w.text[1].strip()}" ({w.choice.label.shown})' for w in fluent if w in by_label.values()]
        reasoning = (
            f"Causal term: {slot.term}\nEntities: {entities}\nScenarios: {'; '.join(scenarios)}\n"
            f"New relation: {best.choice.label.shown}"
        )
        scores = {name: wording.score for name, wording in by_label.items()}
        edit = Proposal(slot.fill(*best.text), best.choice.label.name, slot.term, reasoning, scores=scores)
        detail = f"the words after the new term are {best.surprise:.1f} nats less likely"
        return edit if fluent else edit.failure("reads-badly", detail)


def _old(slot: Slot) -> tuple[str, str]:
    return slot.gap.before, slot.gap.term


def _rest(slot: Slot, words: int = _WORDS_FOR_FORM) -> Text:
    return slot.gap.noun_phrase, " ".join(slot.gap.after.split(" ")[: words + 1])


def _is_person(sentence: Sentence, kinds: EntityKinds) -> bool:
    first = min(sentence.head, sentence.tail, key=lambda span: span.start)
    return first.type.casefold() in PERSON_TYPES or kinds.get(first, {}).get("person", 0) > 0.6


def _may_replace(scenario: Scenario, new: Label, old: Label) -> bool:
    if old.negative:
        return True
    if scenario.replaces:
        return bool({old.relation.name, *old.roles[new.swapped :][:1]} & set(scenario.replaces))
    # Turning the old relation round is the shortcut that the paper blames for nonsense (appendix A.4).
    return new.relation.name != old.relation.name


def _entities(sentence: Sentence, kinds: EntityKinds) -> str:
    def described(span: Span) -> str:
        kind = max(kinds[span], key=kinds[span].__getitem__) if kinds else span.type
        return f"{sentence.name(span)} ({kind})" if kind else sentence.name(span)

    return f"{described(sentence.head)} and {described(sentence.tail)}"
