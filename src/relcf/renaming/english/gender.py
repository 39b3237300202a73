"""The gender that a reader takes a person to have: from a title, a word of kinship, the given name or the pronouns."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from relcf.renaming.english.kinds import winner
from relcf.renaming.english.lexicon import RANKS, WORDS
from relcf.renaming.name_lists import gender_of
from relcf.renaming.text import Text

K = TypeVar("K")

_NOUNS = {noun: gender for gender in ("man", "woman") for noun in WORDS[gender].split()}
_PRONOUNS = {"he": "man", "his": "man", "him": "man", "she": "woman", "her": "woman"}
# ", the son of", and "(born 1970) is an American actress".
_APPOSITION = re.compile(r"(?:\( [^()]*\) )?(?:,|is|was) (?:an?|the|his|her|their) (?:[^\W\d]+ ){0,2}?(?=\w)")


def genders(text: Text, people: Mapping[K, Sequence[range]]) -> dict[K, str | None]:
    """For each person, given by their mentions: "man", "woman", or None where the signs are missing or disagree."""
    pronouns = _pronoun_votes(text, people)
    return {person: _gender(text, mentions, pronouns[person]) for person, mentions in people.items()}


def _gender(text: Text, mentions: Sequence[range], pronouns: Counter[str]) -> str | None:
    fullest = max(mentions, key=lambda mention: len(text.spelling(mention)))
    if by_title := winner(Counter(cue for one in mentions if len(one) == len(fullest) for cue in _cues(text, one))):
        return by_title
    words = (word for word in text.tokens[fullest.start : fullest.stop] if word.isalpha() and word.lower() not in RANKS)
    by_name, by_pronouns = gender_of(next(words, "").title()), winner(pronouns)
    if by_name:
        # One pronoun may be someone else's. Several leave only a name that fits both.
        return None if by_pronouns not in (None, by_name) and pronouns.total() > 1 else by_name
    return winner(Counter(cue for one in mentions for cue in _cues(text, one))) or by_pronouns


def _cues(text: Text, mention: range) -> Iterator[str]:
    """The words beside a mention that tell its gender: "Mr X", "a son, X", "X, an actress"."""
    before = mention.start - 1 - (text.token(mention.start - 1) in (",", "."))
    is_parted = text.token(mention.start - 1) == "." and text.opens_sentence(mention.start)
    words = [text.tokens[mention.start]] * (len(mention) > 1) + [text.token(before)] * (not is_parted)
    after = text.following(mention.stop, 24)
    if apposition := _APPOSITION.match(after):
        phrase = re.match(r"(?:(?!of |and |who |in )\w+ ){1,3}(?!'s|’s)", after[apposition.end() :])
        words += phrase[0].split() if phrase else ()
    return (_NOUNS[word.lower()] for word in words if word.lower() in _NOUNS)


def _pronoun_votes(text: Text, people: Mapping[K, Sequence[range]]) -> dict[K, Counter[str]]:
    """A pronoun counts for the last person who opened a sentence, or for the first in the text."""
    votes: dict[K, Counter[str]] = defaultdict(Counter)
    starts = {mention.start: person for person, mentions in people.items() for mention in mentions}
    topic = None
    rival = range(0)  # The last sentence that named someone else, whose pronoun it may be.
    for at, word in enumerate(text.folded if text.english and people else ()):
        if at in starts and (topic is None or text.opens_sentence(at) or text.word_before(at).lower() in RANKS):
            topic = starts[at]
        elif at in starts and starts[at] is not topic:
            rival = text.sentence(at)
        elif word in _PRONOUNS and topic is not None and not (at in rival and votes[topic]):
            votes[topic][_PRONOUNS[word]] += 1
    return votes
