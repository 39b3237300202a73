"""The edit that a method proposes for a sentence, and the checks that every edit must pass."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from relcf.backends.pretrained import ModelId
from relcf.methods.counterfactuals import Origin
from relcf.methods.sentences.schema import Schema
from relcf.records import InvalidRecord, Sentence

# A tag, a character of a script without spaces, a word, or a mark.
_TOKEN = re.compile(r"</?e[12]>|[\u0e00-\u109f\u3001-\u9fff]|[^\W\u3001-\u9fff]+(?:['-]\w+)*|\S")
_TAG = re.compile(r"</?e[12]>")
# An article or an auxiliary beside the term may have to change with it.
_SLACK = 3
_LONGEST_TERM = 12
_MARKUP = re.compile(r"</?[a-zA-Z][^<>]*>|&#?\w+;|[*`\[\]{}\n]|__")
# The words that may stand inside a compound, such as "glass" in "oven glass door".
_LONGEST_COMPOUND_GAP = 2


@dataclass(frozen=True)
class Failure:
    """Why a sentence gets no counterfactual. With the sentence's origin, it becomes a `Reject`."""

    reason: str
    detail: str = ""
    attempt: str = ""
    relation: str = ""
    reply: str = ""


@dataclass(frozen=True)
class Proposal:
    """An edit that is not yet checked. `tagged` is the new sentence, and `reply` a chat model's raw answer.

    An editor that ranks relations gives in `scores` each one that it could have worded, with its score.
    """

    tagged: str
    relation: str
    causal_term: str
    reasoning: str
    reply: str = ""
    scores: Mapping[str, float] = field(default_factory=dict, compare=False)

    def failure(self, reason: str, detail: str = "") -> Failure:
        return Failure(reason, detail, self.tagged, self.relation, self.reply or self.reasoning)


@dataclass(frozen=True)
class CheckedEdit:
    """An edit that passed the checks. Its terms are all the text that differs, whatever the proposal said of them."""

    sentence: Sentence
    causal_term: str
    new_term: str
    proposal: Proposal


Tasks = Mapping[Origin, Sentence]
Proposals = dict[Origin, Proposal | Failure]
Outcomes = dict[Origin, CheckedEdit | Failure]


@dataclass(frozen=True)
class Editor:
    """What a method edits with. `models`, `details` and `notes` go to the manifest and the card.

    `propose` may check its edits itself, and may return several variants of a task.
    """

    propose: Callable[[Tasks], Mapping[Origin, Proposal | CheckedEdit | Failure]]
    models: Mapping[str, ModelId] = field(default_factory=dict)
    details: Mapping[str, Any] = field(default_factory=dict)
    notes: Sequence[str] = ()


def check(original: Sentence, edit: Proposal, schema: Schema) -> CheckedEdit | Failure:
    if isinstance(new := intact(original, edit), Failure):
        return new
    if edit.relation == original.relation:
        return edit.failure("same-relation")
    if not schema.classes[edit.relation].fits(new):
        return edit.failure("wrong-entity-types")
    if _tokens(new.text) == _tokens(original.text):
        return edit.failure("text-unchanged")
    return _check_place(original, new, edit)


def check_paraphrase(original: Sentence, edit: Proposal) -> CheckedEdit | Failure:
    """Check an edit that keeps the label. It may change any of the context, and has no causal term."""
    if isinstance(new := intact(original, edit), Failure):
        return new
    changed = _tokens(new.text) != _tokens(original.text)
    return CheckedEdit(new, "", "", edit) if changed else edit.failure("text-unchanged")


def intact(original: Sentence, edit: Proposal) -> Sentence | Failure:
    try:
        new = _like(original, edit.tagged, edit.relation)
    except InvalidRecord as error:
        return edit.failure("broken-tags", str(error))
    if (new.name(new.head), new.name(new.tail)) != (original.name(original.head), original.name(original.tail)):
        return edit.failure("entity-changed")
    if _TAG.findall(new.tagged) != _TAG.findall(original.tagged):
        return edit.failure("entity-moved")
    if markup := set(_MARKUP.findall(new.text)) - set(_MARKUP.findall(original.text)):
        return edit.failure("stray-markup", min(markup))
    return new


def _check_place(original: Sentence, new: Sentence, edit: Proposal) -> CheckedEdit | Failure:
    before, after = _tokens(original.tagged), _tokens(new.tagged)
    if not (term := _locate(edit.causal_term, before)):
        return edit.failure("causal-term-not-found", edit.causal_term)
    opcodes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    changes = [(range(i, j), end - start) for kind, i, j, start, end in opcodes if kind != "equal"]
    named = sum(not _TAG.fullmatch(before[i]) for part in term for i in part)
    if max(named, sum(added for _, added in changes)) > _LONGEST_TERM:
        return edit.failure("edit-too-large")
    for place, _ in changes:
        if not any(part.start - _SLACK <= place.start and place.stop <= part.stop + _SLACK for part in term):
            return edit.failure("edit-outside-causal-term", " ".join(before[max(place.start - 1, 0) : place.stop + 1]))
    places = term + [place for place, _ in changes]
    lead, trail = min(place.start for place in places), len(before) - max(place.stop for place in places)
    (opening, old_term, closing), (_, new_term, _) = _cut(original.tagged, lead, trail), _cut(new.tagged, lead, trail)
    # The rest is the original's own text: a model's tidier case and spacing would mark a row as counterfactual.
    spliced = _like(original, opening + new_term + closing, edit.relation)
    return CheckedEdit(spliced, _TAG.sub("", old_term).strip(), _TAG.sub("", new_term).strip(), edit)


def changed_terms(original: Sentence, new: Sentence) -> tuple[str, str]:
    """Return the stretch of each sentence that lies between their common opening and their common ending."""
    opcodes = SequenceMatcher(None, before := _tokens(original.tagged), _tokens(new.tagged), False).get_opcodes()
    places = [range(i, j) for kind, i, j, *_ in opcodes if kind != "equal"] or [range(0)]
    old, now = (_cut(each.tagged, places[0].start, len(before) - places[-1].stop)[1] for each in (original, new))
    return _TAG.sub("", old).strip(), _TAG.sub("", now).strip()


def _locate(term: str, tokens: list[str]) -> list[range]:
    """Find each part of the term, taking the occurrence nearest to the entities. Return [] if a part is missing.

    A term may run through an entity, as "added ethanol into" does, or skip one without dots, as "threw into" does.
    """
    _, start, stop, _ = (i for i, token in enumerate(tokens) if _TAG.fullmatch(token))
    if _tokens(term) in ([], ["none"]):
        return [range(start + 1, stop)] if stop - start - 1 <= _LONGEST_COMPOUND_GAP else []
    words = [i for i, token in enumerate(tokens) if not _TAG.fullmatch(token)]

    def nearest(part: Sequence[str]) -> list[range]:
        windows = (words[at : at + len(part)] for at in range(len(words) - len(part) + 1))
        found: Iterable[range] = (
            range(w[0], w[-1] + 1) for w in windows if all(map(_is_in_token, part, (tokens[i] for i in w)))
        )
        return sorted(found, key=lambda place: max(start - place.start, place.stop - stop, 0))[:1]

    places = []
    for part in filter(None, map(_tokens, re.split(r"\.\.\.|…|\b-$", _TAG.sub("", term)))):
        halves = (nearest(part[:at]) + nearest(part[at:]) for at in range(1, min(len(part), _LONGEST_TERM)))
        split = (pair for pair in halves if len(pair) == 2 and 0 < pair[1].start - pair[0].stop <= _LONGEST_TERM)
        if not (found := nearest(part) or next(split, [])):
            return []
        places += found
    return places


def _is_in_token(word: str, token: str) -> bool:
    """A term may be one side of a hyphen, as "driven" is in "driven-robot"."""
    return f"-{word}-" in f"-{token}-"


def _cut(tagged: str, lead: int, trail: int) -> tuple[str, str, str]:
    """Cut the text into its first `lead` tokens, the middle, and its last `trail` tokens."""
    tokens = list(_TOKEN.finditer(tagged))
    start, end = tokens[lead - 1].end() if lead else 0, tokens[-trail].start() if trail else len(tagged)
    return tagged[:start], tagged[start:end], tagged[end:]


def _like(original: Sentence, tagged: str, relation: str) -> Sentence:
    types = {"head_type": original.head.type, "tail_type": original.tail.type}
    return Sentence.from_tagged(original.id, tagged, relation, **types)


def _tokens(text: str) -> list[str]:
    return [token.casefold() for token in _TOKEN.findall(text)]
