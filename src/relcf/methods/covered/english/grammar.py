"""English function words, articles and noun phrases, as far as a few word lists tell them."""

import re
import tomllib
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import chain, islice

from relcf.methods.covered.names import CACHED_WORDS, is_acronym, is_symbol, tokens, unaccented
from relcf.records import Document


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


PREPOSITIONS = word_set(
    "about across after against along among around as at before between by during for from in including inside into "
    "like near of off on outside over since through throughout to toward towards under until upon via with within"
)
CONJUNCTIONS = word_set("although and because but nor or than that though when where whereas which while who whose")
DETERMINERS = word_set("a an the his her its their this these those")
_VERBS = word_set(
    "also are became began can could did does had has have is lies made said took was went were will won would wrote"
)
_ADVERBS_AND_MODALS = word_set(
    "again alone be being later may must now only once should since so soon then today twice"
)
PRONOUNS = word_set("he her hers herself him himself his i it its itself me my our she their them they us we you your")
_CLOSED_CLASS = PREPOSITIONS | CONJUNCTIONS | DETERMINERS | _VERBS | _ADVERBS_AND_MODALS | PRONOUNS
_OPEN_A_DESCRIPTION = DETERMINERS | PRONOUNS
_TELLTALES = word_set("the of and with from that which")
_SAID_WITH_CONSONANT = re.compile(r"eu|ewe|one\b|once|u[^aeiou][aeiou]|ukr", re.IGNORECASE)
_SAID_WITH_VOWEL = re.compile(r"[aeiouáéíóúàèäöüåø]|h(our|onou?r|ones|eir)|8|1[18](\D|$|\d\d(\D|$))", re.IGNORECASE)
_SAID_AS_A_WORD = re.compile(r"[^AEIOU]{0,2}[AEIOU]+[^AEIOU](S?|[AEIOU].*)")  # FIFA and SARS, but not LAPD
_SENTENCE_MARKS = word_set('. ! ? : " “')
_OF_A_PEOPLE = re.compile(r"(\w+ )?[A-Z]\w+([ie]an|can|ese|ish|ic|ical|ist|ism|ity|ant|slim|slam)s?")
_DERIVED = re.compile(r"e?s|(wo)?m[ae]n|(i?an|n|ese|er|ite|ish|ine|ist|ism|ic)s?")


def read_lexicon(name: str) -> dict[str, str]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


@cache
def _vocabulary() -> frozenset[str]:
    lines = files(__package__).joinpath("vocabulary.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


@lru_cache(CACHED_WORDS)
def is_common(word: str) -> bool:
    """Whether English has this word in lower case, with or without an ending."""
    lower = word.lower()
    return any(lower.removesuffix(ending) in _vocabulary() for ending in ("", "s", "ed", "ing", "al", "ary", "ly"))


def is_well_known(word: str) -> bool:
    """Whether a reader would know this name, and so notice if it stood for another kind of thing."""
    return not _vocabulary().isdisjoint((unaccented(word), word.title(), word.removesuffix("s")))


def is_english(language: str | None, documents: Iterable[Document]) -> bool:
    """By the recipe's language code or, without one, by how common a few English words are."""
    if language:
        return re.split("[-_]", language.casefold())[0] in ("en", "eng", "english")
    words = list(islice(chain.from_iterable(words for d in documents for words in d.sentences), 20_000))
    if sum(word.casefold() in _TELLTALES for word in words) > 0.03 * len(words):
        return True
    # A few sentences may lack those words. They are English if all of their lower-case words are.
    lower = [word for word in words if word.isalpha() and word.islower()] if len(words) < 200 else []
    return bool(lower) and all(is_common(word) or word in _CLOSED_CLASS for word in lower)


def indefinite_article(name: str) -> str:
    first = (tokens(name) or (name,))[0]
    said_as_a_word = len(first) > 3 and _SAID_AS_A_WORD.fullmatch(first)
    if (is_acronym(first) and not said_as_a_word) or (len(first) == 1 and first.isalpha()):
        return "an" if first[0].upper() in "AEFHILMNORSX" else "a"
    return "an" if _SAID_WITH_VOWEL.match(first) and not _SAID_WITH_CONSONANT.match(first) else "a"


def may_be_noun(word: str) -> bool:
    return (
        word[:1].isalpha() and word not in _CLOSED_CLASS and not (word.islower() and word.endswith(("ed", "ing", "ly")))
    )


def is_modifier(words: Sequence[str], end: int) -> bool:
    """Whether the name that ends at `end` describes a following noun, which then owns any article before it."""
    return end < len(words) and (may_be_noun(words[end]) or words[end] == "-")


def is_adjective(words: Sequence[str], start: int, end: int) -> bool:
    """Whether a name surely describes a following noun: "the U.S. state", but not "in Peru thousands fled"."""
    noun, after, *_ = *words[end : end + 2], "", ""
    if noun.endswith("s") and noun.islower() and after in DETERMINERS:  # "the U.S. sends the"
        return False
    if noun in ("City", "River") or follows_a_full_stop(words, end):
        return False
    is_short = is_acronym("".join(words[start:end]))
    if is_short and noun.endswith("ing") and may_be_noun(after):  # "US training camps"
        return True
    return may_be_noun(noun) and (is_short or noun.istitle() or word_before(words, start) in DETERMINERS)


def follows_a_full_stop(words: Sequence[str], at: int) -> bool:
    """Whether the word before ends a sentence with its own full stop, even inside a paragraph: "the U.S. Because"."""
    opens_one = at == len(words) or (words[at].istitle() and words[at].lower() in _CLOSED_CLASS)
    return opens_one and words[at - 1].endswith(".")


def looks_like_an_adjective(name: str) -> bool:
    """Whether it is a word for a people, a faith or a language: "Anatolian", "Jewish", "Methodism"."""
    return _OF_A_PEOPLE.fullmatch(name) is not None


def is_proper(name: str) -> bool:
    """Whether it is written as a proper name is: "Norlight" and "the Red Sea", but not "insulin" or "BRCA1"."""
    words = name.removeprefix("the ").split()
    return bool(words) and words[0][0].isupper() and not words[-1].islower() and not is_symbol(name)


def is_a_description(mention: str) -> bool:
    """Whether a mention is a pronoun or a phrase such as "Her husband", and so no name."""
    first, *others = mention.split() or [""]
    opens_one = first.lower() in _OPEN_A_DESCRIPTION and not is_acronym(first)
    return (opens_one or first.islower()) and " ".join(others) == " ".join(others).lower()


def is_plural(name: str) -> bool:
    return name.endswith(("s", "men", "people", "children", "feet", "teeth", "mice")) and not name.endswith(
        ("ss", "us", "is")
    )


def is_derived(word: str, base: str) -> bool:
    """Whether `word` is made from `base`, as "Mudlarks" and "Milanese" are."""
    roots = (root for root in (base, base.rstrip("aeoy")) if len(root) > 3 and word.startswith(root))
    is_a_namesake = word == f"{base[:-1]}s"  # "Louis" is no plural of "Louie".
    return word != base and not is_a_namesake and any(_DERIVED.fullmatch(word.removeprefix(root)) for root in roots)


def derive_alike(base: str, word: str, new: str) -> str | None:
    """The word that is to `new` as `word` is to `base`, or None if `word` is not made from `base`."""
    if not is_derived(word, base):
        return None
    if word in (f"{base}s", f"{base}es"):
        return new if new.endswith("s") else f"{new}s"
    ending = "ism" if word.endswith("ism") else "ians" if word.endswith("s") else "ian"
    return new.rstrip("aeiouy") + ending


def opens_a_sentence(words: Sequence[str], start: int) -> bool:
    """Some corpora give a whole paragraph as one sentence."""
    return start == 0 or words[start - 1] in _SENTENCE_MARKS


def word_before(words: Sequence[str], start: int) -> str:
    """In lower case if it opens a sentence, and empty if there is none."""
    return "" if start == 0 else words[start - 1].lower() if opens_a_sentence(words, start - 1) else words[start - 1]
