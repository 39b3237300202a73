"""What kind of thing an entity is, as far as English text tells: a river, an album, a woman."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import chain, islice

from relcf.methods.covered.english import gazetteer
from relcf.methods.covered.english.grammar import (
    PREPOSITIONS,
    is_modifier,
    may_be_noun,
    word_before,
    word_set,
)
from relcf.methods.covered.english.people import GENDER_OF, Words
from relcf.methods.covered.names import CACHED_WORDS, is_person, tokens
from relcf.records import Document, Mention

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
TITLES = frozenset({"album", "band", "book", "episode", "film", "game", "series", "song", "stage work", "title"})
# Their names fix their dates, which the rest of the text would then contradict.
EVENTS = frozenset({"battle", "election", "war"})
_LEADING_NOUNS = word_set("lake mount river hms uss fc county")
_QUOTES = (('"', '"'), ("“", "”"))
_PRONOUN_GENDERS = {"he": "man", "his": "man", "she": "woman", "her": "woman"}
_GENDERED = {
    "man": word_set("he his son father brother husband uncle nephew grandson king prince duke sir lord mr"),
    "woman": word_set("she her daughter mother sister wife aunt niece actress queen princess duchess lady dame mrs"),
}
_ABOUT_GENDER = word_set("boy boys female girl girls him male man men woman women").union(*_GENDERED.values())


@lru_cache(CACHED_WORDS)
def noun_in_name(name: str) -> str | None:
    """The kind that the name's own head noun gives: "Cook County", "University of Oslo", "Lake Erie"."""
    words = [token.casefold() for token in tokens(name.removeprefix("the ").removeprefix("The ")) if token.isalpha()]
    if len(tokens(name)) < 2 or not words:
        return None
    head = next((words[i - 1] for i in range(1, len(words)) if words[i] in PREPOSITIONS), words[-1])
    return _KIND_OF_NOUN.get(head) or (_KIND_OF_NOUN[words[0]] if words[0] in _LEADING_NOUNS else None)


def described_as(document: Document, entity: int) -> str | None:
    """The kind that the document gives the entity most often, or its gender if it is a person."""
    mentions = document.entities[entity]
    if is_person(frozenset(mention.type for mention in mentions)):
        votes = Counter(chain.from_iterable(_genders(document, mention) for mention in mentions))
    else:
        votes = Counter(chain.from_iterable(_kinds(document.sentences[m.sentence], m) for m in mentions))
    return winner(votes)


def is_a_namesake(document: Document, entity: int, place: gazetteer.Toponym) -> bool:
    """Whether something else goes by this region's name here: the town of Nevada, or "the Missouri"."""
    return place.kind == "region" and (
        described_as(document, entity) in ("river", "settlement")
        or any(
            word_before(words := document.sentences[m.sentence], m.start) == "the" and not is_modifier(words, m.end)
            for m in document.entities[entity]
        )
    )


def winner(votes: Counter[str]) -> str | None:
    """The choice that has two thirds of the votes."""
    return next((choice for choice, count in votes.most_common(1) if 3 * count >= 2 * votes.total()), None)


def is_quoted(document: Document, entity: int) -> bool:
    """Whether the name stands in quotation marks, as the title of a work does."""
    around = ((document.sentences[m.sentence], m) for m in document.entities[entity] if m.name[0].isupper())
    return any(words[m.start - 1 : m.start] + words[m.end : m.end + 1] in _QUOTES for words, m in around)


def is_kind_noun(word: str) -> bool:
    return word.casefold().removesuffix(".") in _KIND_OF_NOUN


def without_kind_noun(words: Words) -> Words:
    """The short form of a name: "Epic" for "Epic Records"."""
    words = words[1:] if words[0] in ("The", "the") and len(words) > 1 else words
    return words[:-1] if is_kind_noun(words[-1]) and len(words) > 1 else words


def may_tell_gender(document: Document, entity: int) -> bool:
    """Whether a word near a mention, or in the opening sentence, may be about this person's gender."""
    near = {0, *(mention.sentence + step for mention in document.entities[entity] for step in (0, 1))}
    words = (word.lower() for s in near for word in chain(*document.sentences[s : s + 1]))
    return not _ABOUT_GENDER.isdisjoint(words)


def gender_of_pronouns(document: Document) -> str | None:
    """The gender of most of the text's pronouns, which is that of its subject."""
    words = (word.lower() for word in chain.from_iterable(document.sentences))
    return winner(Counter(_PRONOUN_GENDERS[word] for word in words if word in _PRONOUN_GENDERS))


def _kinds(words: Sequence[str], mention: Mention) -> Iterator[str]:
    before = [word for word in words[max(0, mention.start - 4) : mention.start] if word not in '"“,']
    rest = _without_brackets(words, mention.end)
    after = list(islice(rest, 3))
    if before and before[-1] in _KIND_OF_NOUN and words[mention.start - 1] != ",":  # the album X
        yield _KIND_OF_NOUN[before[-1]]
    elif before[-1:] == ["of"] and len(before) > 2 and before[-2] in ("city", "town", "village", "state", "province"):
        yield _KIND_OF_NOUN[before[-2]]
    if after[:1] in (["language"], ["dialect"]):  # the X language
        yield "language"
    is_subject = word_before(words, mention.start) in ("", "the", '"')
    noun = _head_noun(chain(after[2:], rest)) if len(after) > 2 and after[1] in ("a", "an", "the") else ""
    if noun in _KIND_OF_NOUN:
        if is_subject and after[0] in ("is", "was", "are", "were"):  # X is a 1999 film: the surest sign
            yield from [_KIND_OF_NOUN[noun]] * 3
        elif after[0] == "," and after[1] != "the":
            yield _KIND_OF_NOUN[noun]
    elif word_before(words, mention.start) == "in" and after[:1] == [","] and not noun_in_name(mention.name):
        around = gazetteer.look_up(after[1:2]) or gazetteer.look_up([" ".join(after[1:3])])
        if around and around.kind == "region":  # in X , Ohio
            yield "settlement"


def _without_brackets(words: Sequence[str], start: int) -> Iterator[str]:
    depth = 0
    for word in map(words.__getitem__, range(start, len(words))):
        depth += word == "("
        if not depth and word.strip() not in '"”?!':
            yield word
        depth -= bool(depth) and word == ")"


def _head_noun(words: Iterable[str]) -> str:
    """The last word of the noun phrase that `words` begin with."""
    head = ""
    for word in words:
        if word in PREPOSITIONS or (head in _KIND_OF_NOUN and not (may_be_noun(word) and word in _KIND_OF_NOUN)):
            return "" if may_be_noun(word) and not word.endswith(("ing", "en")) else head
        head = word
    return head


def _genders(document: Document, mention: Mention) -> Iterator[str]:
    words = document.sentences[mention.sentence]
    before = [word for word in words[max(0, mention.start - 2) : mention.start] if word != ","][-1:]
    cues = [word.lower() for word in [*before, words[mention.start]] if word.lower() not in _PRONOUN_GENDERS]
    if mention.start == 0:  # A subject: the pronouns that follow are most likely its own.
        following = document.sentences[mention.sentence + 1 : mention.sentence + 2]
        cues += [word.lower() for word in chain(words, *following) if word.lower() in _PRONOUN_GENDERS]
    yield from (gender for cue in cues for gender, marks in _GENDERED.items() if cue in marks)
    if mention.end - mention.start > 1 and words[mention.start] in GENDER_OF:
        yield from [GENDER_OF[words[mention.start]]] * 5
