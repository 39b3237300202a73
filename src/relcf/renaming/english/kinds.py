"""What kind of thing a name stands for, as far as English text tells: a river, an album, a band."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

from relcf.renaming.english import gazetteer
from relcf.renaming.english.grammar import is_modifier, may_be_noun
from relcf.renaming.english.lexicon import PREPOSITIONS, word_set
from relcf.renaming.names import CACHED_WORDS, words_of
from relcf.renaming.text import Text

_NOUNS = {
    "settlement": "city town village municipality capital suburb commune hamlet settlement township borough community",
    "region": "state province region oblast territory prefecture voivodeship governorate canton",
    "district": "county district raion parish",
    "river": "river creek stream tributary",
    "lake": "lake reservoir",
    "sea": "sea ocean gulf bay strait",
    "mountain": "mountain mount peak volcano hill",
    "range": "range mountains hills",
    "island": "island isle",
    "islands": "islands archipelago",
    "park": "park reserve forest",
    "road": "road highway route street avenue motorway",
    "building": "building house hall tower castle palace hotel mansion estate",
    "venue": "stadium arena theatre theater",
    "film": "film movie documentary",
    "album": "album ep soundtrack mixtape",
    "song": "song single track ballad",
    "book": "book novel novella memoir poem",
    "stage work": "play opera musical ballet",
    "series": "series sitcom show programme",
    "software": "software application browser",
    "periodical": "newspaper magazine journal",
    "band": "band duo trio quartet",
    "company": "company corporation inc ltd manufacturer firm retailer publisher developer",
    "label": "label records recordings",
    "broadcaster": "network channel broadcaster",
    "team": "team club fc",
    "university": "university college institute",
    "school": "school academy seminary",
    "society": "association federation foundation organisation organization society union",
    "authority": "administration agency authority board bureau commission committee council office service",
    "church": "abbey basilica cathedral chapel church monastery temple",
    "legislature": "parliament assembly congress senate legislature",
    "force": "army navy force forces corps",
    "unit": "regiment brigade battalion squadron division",
    "ship": "ship vessel destroyer cruiser frigate submarine battleship hms uss",
    "award": "award awards prize medal",
    "contest": "championship championships cup tournament olympics games",
}
_OWN_KIND = word_set(
    "airline airport bank battle bridge court department dynasty election empire episode festival game "
    "hospital kingdom language league ministry museum orchestra party peninsula railway station treaty valley war"
)
_KIND_OF_NOUN = {noun: kind for kind, nouns in _NOUNS.items() for noun in nouns.split()} | {n: n for n in _OWN_KIND}
TITLES = frozenset({"album", "book", "episode", "film", "game", "series", "song", "stage work", "title"})
# Their names fix their dates, which the rest of the text would then contradict.
EVENTS = frozenset({"battle", "election", "war"})
_LEADING_NOUNS = word_set("lake mount river hms uss fc county")
_QUOTES = (('"', '"'), ("“", "”"))
_OF_A_LANGUAGE = re.compile(
    r"(: |- (language|speak)|for |(is|was) spoken |(dialect|dub|language|name|speaker|subtitle|term|title|transl|word))"
)
_BEFORE_A_KIND = word_set(', ( " ” ? ! are dialect is language was were')
_LONGEST_APPOSITION = 40


@lru_cache(CACHED_WORDS)
def noun_in_name(name: str) -> str | None:
    """The kind that the name's own head noun gives: "Cook County", "University of Oslo", "Lake Erie"."""
    words = [word.casefold() for word in words_of(name.removeprefix("the ").removeprefix("The ")) if word.isalpha()]
    if len(words_of(name)) < 2 or not words:
        return None
    head = next((words[i - 1] for i in range(1, len(words)) if words[i] in PREPOSITIONS), words[-1])
    return _KIND_OF_NOUN.get(head) or (_KIND_OF_NOUN[words[0]] if words[0] in _LEADING_NOUNS else None)


def described_as(text: Text, mentions: Sequence[range]) -> str | None:
    """The kind that the words around an entity's mentions give it most often."""
    return winner(Counter(chain.from_iterable(_kinds(text, mention) for mention in mentions)))


def winner(votes: Counter[str]) -> str | None:
    """The choice that has two thirds of the votes."""
    return next((choice for choice, count in votes.most_common(1) if 3 * count >= 2 * votes.total()), None)


def looks_like_a_title(text: Text, mention: range) -> bool:
    """Whether the name stands in quotation marks or before a year in brackets, as the title of a work does."""
    after = text.token(mention.stop + (text.token(mention.stop) in (",", ".")))
    is_dated = re.fullmatch(r"\( \d{4} \) ", text.following(mention.stop, 3)) and not noun_in_name(
        text.spelling(mention)
    )
    return bool(is_dated) or (text.token(mention.start - 1), after) in _QUOTES


def takes_the(text: Text, mention: range) -> bool:
    """Whether the article before a name is its own, as in "the Missouri", and not that of a noun after it."""
    return text.word_before(mention.start) == "the" and not is_modifier(text, mention)


def is_a_language(text: Text, demonym: range) -> bool:
    """Whether a word such as "French" names the language here."""
    before, after = text.word_before(demonym.start), text.following(demonym.stop, 2)
    if _OF_A_LANGUAGE.match(after) and (before in ("(", ",", ";") or not after.startswith("for ")):
        return True
    is_alone = not is_modifier(text, demonym)
    return is_alone and before in ("from", "in", "into", "speak", "speaks", "spoke")


def _kinds(text: Text, mention: range) -> Iterator[str]:
    before = [word for word in text.tokens[max(0, mention.start - 4) : mention.start] if word not in '"“,']
    if before and before[-1] in _KIND_OF_NOUN and text.tokens[mention.start - 1] != ",":  # the album X
        yield _KIND_OF_NOUN[before[-1]]
    elif before[-1:] == ["of"] and len(before) > 2 and before[-2] in ("city", "town", "village", "state", "province"):
        yield _KIND_OF_NOUN[before[-2]]
    if text.token(mention.stop) not in _BEFORE_A_KIND:
        return
    rest = _without_brackets(text.tokens[mention.stop : mention.stop + _LONGEST_APPOSITION])
    after = list(islice(rest, 3))
    if after[:1] in (["language"], ["dialect"]):
        yield "language"
    noun = _head_noun(chain(after[2:], rest)) if len(after) > 2 and after[1] in ("a", "an", "the") else ""
    if noun in _KIND_OF_NOUN:
        is_subject = text.opens_sentence(mention.start) or text.word_before(mention.start) == "the"
        if is_subject and after[0] in ("is", "was", "are", "were"):  # X is a 1999 film: the surest sign
            yield from [_KIND_OF_NOUN[noun]] * 3
        elif after[0] == "," and after[1] != "the":
            yield _KIND_OF_NOUN[noun]
    elif text.word_before(mention.start) == "in" and after[:1] == [","] and not noun_in_name(text.spelling(mention)):
        around = gazetteer.look_up(" ".join(after[1:3])) or gazetteer.look_up("".join(after[1:2]))
        if around and around.kind == "region":  # in X, Ohio
            yield "settlement"


def _without_brackets(words: Iterable[str]) -> Iterator[str]:
    depth = 0
    for word in words:
        depth += word == "("
        if not depth and word not in '"”?!':
            yield word
        depth -= bool(depth) and word == ")"


def _head_noun(words: Iterable[str]) -> str:
    """The last word of the noun phrase that `words` begin with."""
    head = ""
    for word in words:
        if word in PREPOSITIONS or word in ".\n" or (head in _KIND_OF_NOUN and word not in _KIND_OF_NOUN):
            return "" if may_be_noun(word) and not word.endswith(("ing", "en")) else head
        head = word
    return head
