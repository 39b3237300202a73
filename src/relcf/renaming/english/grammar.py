"""English articles, noun phrases and derived words, as far as a few word lists tell them."""

import re
from collections.abc import Iterable
from itertools import islice

from relcf.renaming.english.lexicon import DETERMINERS, FUNCTION_WORDS, PARTICLES, PRONOUNS, is_common, word_set
from relcf.renaming.names import is_acronym, script_of, words_of
from relcf.renaming.text import Text

_SAID_WITH_CONSONANT = re.compile(r"eu|ewe|one\b|once|u[^aeiou][aeiou]|ukr", re.IGNORECASE)
_SAID_WITH_VOWEL = re.compile(r"[aeiouáéíóúàèäöüåø]|h(our|onou?r|ones|eir)|8|1[18](\D|$|\d\d(\D|$))", re.IGNORECASE)
_SAID_AS_A_WORD = re.compile(r"[^AEIOU]{0,2}[AEIOU]+[^AEIOU](S?|[AEIOU].*)")  # FIFA and SARS, but not LAPD
_OF_A_PEOPLE = re.compile(r"(\w+ )?[A-Z]\w+([ie]an|can|ese|ish|ic|ical|ist|ism|ity|ant|slim|slam)s?")
_SAMPLED_WORDS = 20_000
_ENGLISH_SHARE = 0.6
_ENGLISH_SHARE_WITH_TELLTALES = 0.5
_TELLTALES = word_set("and from has that the which with")
_PAST_TENSES = word_set(
    "beat bought brought built came chose fell felt fought found gave got grew held hit kept knew led left lost met "
    "paid "
    "put ran rose saw says sent set sold spent spoke stood struck told withdrew"
)


def is_english(language: str | None, words: Iterable[str]) -> bool:
    """By the language's code or, without one, by whether most of the lower-case words are English."""
    if language:
        return re.split("[-_]", language.casefold())[0] in ("en", "eng", "english")
    sample = [word for word in islice(words, _SAMPLED_WORDS) if word.isalpha()]
    latin = [word for word in sample if script_of(word) == "LATIN"]
    telling = [word for word in latin if word.islower() and word not in PARTICLES]  # Names say nothing.
    needed = _ENGLISH_SHARE if _TELLTALES.isdisjoint(telling) else _ENGLISH_SHARE_WITH_TELLTALES
    english = sum(word in FUNCTION_WORDS or is_common(word) for word in telling)
    return 2 * len(latin) >= len(sample) and english >= needed * len(telling)


def indefinite_article(name: str) -> str:
    first = (words_of(name) or (name,))[0]
    said_as_a_word = len(first) > 3 and _SAID_AS_A_WORD.fullmatch(first)
    if (is_acronym(first) and not said_as_a_word) or (len(first) == 1 and first.isalpha()):
        return "an" if first[0].upper() in "AEFHILMNORSX" else "a"
    return "an" if _SAID_WITH_VOWEL.match(first) and not _SAID_WITH_CONSONANT.match(first) else "a"


def may_be_noun(word: str) -> bool:
    is_inflected = word in _PAST_TENSES or (word.islower() and word.endswith(("ed", "ing", "ly")))
    return word[:1].isalpha() and word not in FUNCTION_WORDS and not is_inflected


def is_modifier(text: Text, span: range) -> bool:
    """Whether a name describes the noun after it, which then owns any article before it: "the U.S. state"."""
    noun, after = text.token(span.stop), text.token(span.stop + 1)
    if noun == "-":
        return after[:1].isalpha() and text.is_glued(span.stop) == text.is_glued(span.stop + 1)
    if ends_sentence(text, span) or (noun.endswith("s") and noun.islower() and after in DETERMINERS):
        return False
    goes_on = may_be_noun(after) if noun.endswith("ing") else noun.endswith("ed") and after.endswith("ed")
    is_a_participle = goes_on and is_acronym(text.spelling(span))
    return may_be_noun(noun) or is_a_participle  # "US training camps"


def is_inside_a_phrase(text: Text, adjective: range) -> bool:
    """Whether its noun is yet to come: "the Spanish controlled Duchy", "the Swedish 1994 referendum"."""
    word = text.token(adjective.stop)
    is_a_participle = word.endswith("ed") and text.token(adjective.stop + 1).istitle()
    return word in ("and", "or") or word.endswith(("ing", "ly")) or word.isdigit() or is_a_participle


def ends_sentence(text: Text, span: range) -> bool:
    """Whether a name's own full stop ends its sentence: "He left the U.S. It rained"."""
    after = text.token(span.stop)
    opens_another = after in ("", "\n") or (after.istitle() and after.lower() in FUNCTION_WORDS)
    return opens_another and text.tokens[span.stop - 1].endswith(".")


def looks_like_an_adjective(name: str) -> bool:
    """Whether it is a word for a people, a faith or a language: "Anatolian", "Jewish", "Methodism"."""
    return _OF_A_PEOPLE.fullmatch(name) is not None


def is_a_description(mention: str) -> bool:
    """Whether a mention is a pronoun or a phrase such as "Her husband", and so no name."""
    first, _, others = mention.strip().partition(" ")
    opens_one = (first.lower() in DETERMINERS or first.lower() in PRONOUNS) and not is_acronym(first)
    return opens_one and others == others.lower()


def is_plural(name: str) -> bool:
    endings = ("s", "men", "people", "children", "feet", "teeth", "mice")
    return name.endswith(endings) and not name.endswith(("ss", "us", "is"))
