"""The gap between a sentence's entities, which holds the causal term, and the English grammar that refills it."""

import re
from dataclasses import dataclass
from itertools import pairwise

from relcf.methods.sentences.edit import Failure
from relcf.records import Sentence


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = _words(
    "a an the this these those my your his her its our their some any each every another several many all both"
)
PREPOSITIONS = _words(
    "about above across after against along among around as at before behind below beneath beside between by down "
    "during for from in inside into like near of off on onto out outside over through throughout to toward towards "
    "under up upon via with within without"
)
SINGULAR_AUXILIARIES = _words("is was has does")
PLURAL_AUXILIARIES = _words("are were have do")
AUXILIARIES = SINGULAR_AUXILIARIES | PLURAL_AUXILIARIES | _words("had did can could may might must should will would")
RELATIVES = _words("that which who")
# After one of these the second entity belongs to another clause, which an edit would tear apart.
CLAUSE_OPENERS = _words(
    "although and because but he how i if it nor or she since so than there they though until we what when where "
    "whether while whom whose why you"
)

_SUBJECTS = _words("i you he she it we they there")
_CLAUSE_WORDS = "that|which|who|when|where|while|because|although|though|if|as|and|but"
_CLAUSE_START = re.compile(rf"[,;:]|\b(?:{_CLAUSE_WORDS})\b")
_CLAUSE_END = re.compile(rf"[,;:]|\b(?:{_CLAUSE_WORDS}|{'|'.join(sorted(_SUBJECTS))})\b")
_ADJECTIVES = _words("full rich due responsible able similar typical common next")
_PLURALS = {"is": "are", "was": "were", "has": "have"}
_MOST_TERM_WORDS, _MOST_MODIFIERS = 8, 5
_CLEAR_MARGIN = 5.0  # nats


@dataclass(frozen=True)
class Form:
    """How a phrase stands in a sentence: as its predicate, or after `relative` as a modifier of the noun before it."""

    plural: bool = False
    relative: str = ""

    def __call__(self, phrase: str) -> str:
        """Inflect a phrase that is written as a singular predicate, such as "is kept in" or "describes"."""
        verb, *rest = phrase.split()
        if self.relative and verb in ("is", "was") and rest and rest[0] not in DETERMINERS | {"one", "part"}:
            return " ".join(rest)
        if self.plural and verb in ("is", "was") and len(rest) > 2 and rest[0] in ("a", "an"):
            rest = [*rest[1:-2], re.sub(r"(?<![aeiou])y$", "ie", rest[-2]) + "s", rest[-1]]
        return " ".join([self.relative, _plural(verb) if self.plural else verb, *rest]).strip()


def _plural(verb: str) -> str:
    if verb in _PLURALS:
        return _PLURALS[verb]
    return re.sub(r"(ch|sh|ss|zz|cus|o|x)es$|(?<!s)s$", r"\1", re.sub(r"(?<=\w\w)ies$", "y", verb))


@dataclass(frozen=True)
class Gap:
    """A sentence cut in four: up to the term, the term, the second entity's noun phrase, and the rest."""

    before: str
    term: str
    noun_phrase: str
    after: str

    @property
    def words(self) -> list[str]:
        return self.term.casefold().split()

    def fill(self, sentence: Sentence, wording: str) -> str:
        """Return the tagged sentence with `wording` in place of the term."""
        start = len(self.before) + len("<e1></e1>")
        return f"{sentence.tagged[:start]} {wording}{sentence.tagged[start + len(self.term) :]}"

    @property
    def is_modifier(self) -> bool:
        """Whether the term surely holds no main verb, as in "of", "made by", "holding" and "that came from"."""
        first, *rest = self.words
        if first in RELATIVES:
            return len(rest) <= 3
        return (first in PREPOSITIONS or first.endswith("ing") or rest == ["by"]) and set(rest) <= PREPOSITIONS

    @property
    def verb_odds(self) -> float:
        """The log-odds that the term holds the main verb: "of the jar" seldom does, and "powers" mostly does."""
        if self.words[0] in PREPOSITIONS | RELATIVES:
            return 0 if AUXILIARIES & set(self.words[2:]) else -_CLEAR_MARGIN
        return _CLEAR_MARGIN if self.words[0].endswith("s") else 0

    @property
    def is_predicate(self) -> bool:
        """Guess whether the term holds its clause's main verb. "stored in" may, unless another word there does."""
        first, *rest = self.words
        if self.before.endswith(",") or self.is_modifier or first in RELATIVES or (rest and first in _ADJECTIVES):
            return False
        is_finite = self.verb_odds > 0 or bool(AUXILIARIES & set(self.words))
        if first not in PREPOSITIONS and (is_finite or self.words[-1] not in PREPOSITIONS):
            return True
        if first in PREPOSITIONS and len(rest) < 3 and not is_finite:
            return False
        earlier = re.findall(r"[\w']+", _CLAUSE_START.split(self.before.casefold())[-1])
        later = re.findall(r"[\w']+", _CLAUSE_END.split(self.after.casefold())[0])
        # An article that neither opens the clause nor follows a preposition follows a verb, as in "carries a bag".
        has_object = any(b in ("a", "an", "the") and a not in PREPOSITIONS | DETERMINERS for a, b in pairwise(earlier))
        has_verb = has_object or (AUXILIARIES | _SUBJECTS) & set(earlier)
        return not (has_verb or (AUXILIARIES & set(later) and not is_finite))

    def guess_form(self) -> Form:
        """Guess the form that a new term must take, from the old term and the words around it."""
        first = self.words[0]
        looks_plural = bool(re.search(r"[^sui]s ?,?$", self.before)) and first not in SINGULAR_AUXILIARIES
        relative = "" if self.is_predicate else "which" if self.before.endswith(",") else "that"
        return Form(looks_plural or first in PLURAL_AUXILIARIES, relative)


def find_gap(sentence: Sentence) -> Gap | Failure:
    """Take the words from the first entity up to the second one's noun phrase as the causal term."""
    left, right = sorted((sentence.head, sentence.tail), key=lambda span: span.start)
    between = re.fullmatch(r"( ?,)?((?: +\w[\w'-]*,?)+) +", sentence.text[left.end : right.start])
    if not between:
        return Failure("no-causal-term", "no words stand between the entities, or punctuation does")
    found = list(re.finditer(r"\S+", between[2]))
    words = [word[0].casefold() for word in found]
    size = _term_size(words)
    if not size:
        return Failure("no-causal-term", "only a noun phrase stands between the entities")
    if size > _MOST_TERM_WORDS or len(words) - size > _MOST_MODIFIERS + 1 or _crosses_clauses(words[:size]):
        return Failure("no-causal-term", "the entities are far apart, or in different clauses")
    start = left.end + between.start(2)
    end, text = start + found[size - 1].end(), sentence.text
    return Gap(text[:start], text[start:end], text[end : right.end], text[right.end :])


def _term_size(words: list[str]) -> int:
    """Count the words before the second entity's noun phrase. In doubt count more: a lost adjective does no harm."""
    for i, word in reversed(list(enumerate(words))):
        if word in DETERMINERS:
            return _term_size(words[:i]) if i > 1 and words[i - 1] in DETERMINERS else i
        if word in PREPOSITIONS - {"to"}:
            return i + 1
    return len(words)


def _crosses_clauses(term: list[str]) -> bool:
    is_infinitive = term[0] == "to" and len(term) > 1
    has_comma = any(word.endswith(",") for word in term)
    return is_infinitive or has_comma or bool(CLAUSE_OPENERS & set(term) or RELATIVES & set(term[1:]))
