"""Where a schema's phrase is written in a sentence, and in what grammatical form. It is for English."""

import re
from dataclasses import dataclass, replace

from relcf.methods.sentences.edit import Failure
from relcf.methods.sentences.gap import (
    AUXILIARIES,
    DETERMINERS,
    PLURAL_AUXILIARIES,
    PREPOSITIONS,
    RELATIVES,
    SINGULAR_AUXILIARIES,
    Form,
    Gap,
    find_gap,
)
from relcf.records import Sentence

# In "threw the wood into the fire", the verb is part of the causal term. It needs its preposition, so both must change.
_MOVING = re.compile(
    r"\b(?:(?:(?:add|deliver|deposit|dropp|drain|dump|import|export|inject|insert|introduc|load|lock|mov|pack|plac|pour"
    r"|pump|push|releas|remov|shipp|stor|stuff|transferr|transport|extract|pull|leak|spill|invest)(?:ed|ing))"
    r"|putting|sending|throwing|keeping|bringing|carrying|taking|put|sent|threw|thrown|kept|brought|carried|took|taken)"
    r"(?= (?:[\w'-]+ ){0,3}$)"
)
# In "the layout in the cabin comprises displays", an edit of "in" would leave the old relation standing.
_HIDDEN_VERB = re.compile(r"\w \S+ \w+[^\Wsuic]s $")
PERSON_TYPES = ("per", "person")
_IRREGULAR_PLURALS = ("people", "men", "children", "feet", "teeth", "mice", "police", "data", "bacteria", "nuclei")


@dataclass(frozen=True)
class Slot:
    """A sentence's gap. A compound or a possessive has no words in its gap, and its second entity needs an `article`.

    `verb` is where the term's first part stands in `gap.before`, if the term is split.
    """

    sentence: Sentence
    gap: Gap
    article: str = ""
    verb: tuple[int, int] | None = None

    @property
    def term(self) -> str:
        return f"{self.gap.before[slice(*self.verb)]} ...{self.gap.term}" if self.verb else self.gap.term.strip()

    def forms(self, *, person: bool) -> list[Form]:
        """Return the form that a new term must take, or the predicate and the modifier if the old term leaves doubt."""
        gap, after_comma = self.gap, self.gap.before.endswith(",")
        first, noun = (gap.words or [""])[0], gap.before.rstrip(" ,").casefold()
        plural = bool(re.search(r"[^sui']s$", noun)) or noun.endswith(_IRREGULAR_PLURALS)
        modifier = Form(plural, "who" if person or first == "who" else "which" if after_comma else "that")
        if self.article or after_comma or gap.is_modifier or first in RELATIVES or gap.words == ["full", "of"]:
            return [modifier]
        if first in SINGULAR_AUXILIARIES | PLURAL_AUXILIARIES:
            return [Form(first in PLURAL_AUXILIARIES)]
        if first in AUXILIARIES:
            return [Form(plural)]
        return [Form()] if gap.verb_odds > 0 and not plural else [Form(plural), modifier]

    def likeliest_form(self) -> Form:
        """Choose among `forms` by rule, where no model is at hand to."""
        first = min(self.sentence.head, self.sentence.tail, key=lambda span: span.start)
        forms = self.forms(person=first.type.casefold() in PERSON_TYPES)
        return forms[0] if len(forms) == 1 or self.gap.is_predicate else forms[1]

    def parts(self, phrase: str, form: Form) -> tuple[str, str] | None:
        """Return the text up to the term, and the term, with `phrase` written in. None means that it does not fit."""
        if not self.verb:
            return self.gap.before, f" {form(phrase)}{self.article}"
        if not (passive := re.fullmatch(r"(?:is|was) (\w+[^i])ed (into|in|inside|to|from|out of)", phrase)):
            return None
        start, end = self.verb
        verb = passive[1] + ("ing" if self.gap.before[:end].endswith("ing") else "ed")
        return self.gap.before[:start] + verb + self.gap.before[end:], f" {passive[2]}"

    def fill(self, before: str, term: str) -> str:
        """Return the tagged sentence with these `parts`."""
        tagged = self.gap.fill(self.sentence, term.strip())
        end = self.verb[1] if self.verb else 0
        return before[: len(before) - len(self.gap.before) + end] + tagged[end:]


def find_slot(sentence: Sentence) -> Slot | Failure:
    left, right = sorted((sentence.head, sentence.tail), key=lambda span: span.start)
    text, between = sentence.text, sentence.text[left.end : right.start]
    if joined := re.fullmatch(r"( ?['’]s?)(?: [\w-]+){0,2} |() ", between):
        if text[right.end :].startswith(("'", "’", "-")):
            return Failure("no-causal-term", "the two entities together only qualify another noun")
        end = left.end + len(joined[1] or "")
        if not set(between.split()) & (PREPOSITIONS | DETERMINERS | AUXILIARIES):
            gap = Gap(text[: left.end], text[left.end : end], text[end : right.end], text[right.end :])
            return Slot(sentence, gap, article=" the")
    if isinstance(found := find_gap(sentence), Failure):
        return found
    if set(found.words) <= RELATIVES:
        return Failure("no-causal-term", "the second entity opens a clause")
    if _HIDDEN_VERB.search(text[len(found.before) + len(found.term) : right.start]):
        return Failure("no-causal-term", "a verb may stand in what looks like the second entity's noun phrase")
    slot, verb = Slot(sentence, found), _MOVING.search(text[: left.start])
    if verb and found.words in (["into"], ["in"], ["inside"], ["to"], ["from"], ["onto"], ["out", "of"]):
        is_object = not set(text[verb.end() : left.start].split()) & (PREPOSITIONS | RELATIVES | {"and"})
        return replace(slot, verb=verb.span()) if is_object else slot
    return slot
