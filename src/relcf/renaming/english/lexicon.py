"""What is known of a word without its text: from the English vocabulary and from `words.toml`."""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files

from relcf.renaming.names import CACHED_WORDS, unaccented


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def read_table(name: str) -> dict[str, str]:
    return tomllib.loads(files(__package__).joinpath(f"{name}.toml").read_text(encoding="utf-8"))


WORDS = read_table("words")
HEADS = word_set(WORDS["heads"])
INSTITUTIONS = word_set(WORDS["institutions"])
OFFICES = word_set(WORDS["offices"])
PARTICLES = word_set(WORDS["particles"])
RANKS = word_set(WORDS["ranks"])
ROLES = word_set(WORDS["roles"])
SHARED = frozenset(word + ending for word in WORDS["shared"].split() for ending in ("", "s" * (len(word) > 5)))
GENERIC = HEADS | OFFICES | SHARED | ROLES | word_set(WORDS["descriptors"])

PREPOSITIONS = word_set(
    "about above across after against along alongside amid among around as at before behind below beneath beside "
    "besides between beyond by despite during except for from in including inside into per unlike versus without "
    "like near of off on outside over since through throughout to toward towards under until upon via with within"
)
CONJUNCTIONS = word_set("although and because but nor or than that though when where whereas which while who whose")
DETERMINERS = word_set("a an the his her its their this these those")
PRONOUNS = word_set("he her hers herself him himself his i it its itself me my our she their them they us we you your")
_VERBS_AND_ADVERBS = word_set(
    "again alone also are be became began being can could did does had has have is later lies made may must now once "
    "only said shall should since so soon then today took twice was went were will won would wrote"
)
FUNCTION_WORDS = PREPOSITIONS | CONJUNCTIONS | DETERMINERS | PRONOUNS | _VERBS_AND_ADVERBS

_BRANDS = word_set(WORDS["brands"])
_LEGAL_FORMS = word_set("ag bv co corp gmbh inc limited llc llp ltd nv oü plc pty sa sarl sas srl")
_PREFIX = re.compile("^(anti|co|counter|head|inter|non|over|pre|re|sub|un|under)(?=.{5})")
_SUFFIXES = ("", "ed", "ee", "ees", "er", "ers", "ographer", "or", "ors", "um")
_ENGLISH_ENDING = re.compile(
    r"(?<=\w{4})(able|ful|graphy|hood|ical|less|logy|ment|ness|onic|orate|ous|ship|sphere|surgery|tion|tive|ulate)s?$"
)


@cache
def _vocabulary() -> frozenset[str]:
    lines = files(__package__).joinpath("vocabulary.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if not line.startswith("#") for word in line.split())


@lru_cache(CACHED_WORDS)
def is_common(word: str) -> bool:
    """Whether English has this word in lower case, with or without an ending."""
    lower = word.lower()
    roots = [lower.removesuffix(ending) for ending in ("", "s", "ed", "ing", "al", "ary", "ly")]
    return not _vocabulary().isdisjoint([*roots, re.sub("ies$", "y", lower), re.sub("ing$", "e", lower)])


@lru_cache(CACHED_WORDS)
def is_ordinary(word: str) -> bool:
    """Whether a word of a name is one of the language, as "Harbour" is and "Chicago" is not."""
    if word.lower() in GENERIC or word.lower() in FUNCTION_WORDS or is_head(word):
        return True
    if word.lower() in PARTICLES or word.lower() in _BRANDS:
        return False
    return bool(is_common(word) or _ENGLISH_ENDING.search(word))


def is_compound(word: str) -> bool:
    """Whether it is made from a common word, as "Subcontractor" and "Franchisee" are. So are some names."""
    stem = _PREFIX.sub("", word.lower())
    roots = (
        stem.removesuffix(suffix) + ending for suffix in _SUFFIXES if stem.endswith(suffix) for ending in ("", "e")
    )
    return not is_well_known(word) and any(len(root) > 4 and is_common(root) for root in roots)


def is_well_known(word: str) -> bool:
    """Whether a reader would know this name, and so notice if it stood for another kind of thing."""
    spellings = unaccented(word), word.title(), word.removesuffix("s")
    return word.lower() in _BRANDS or not _vocabulary().isdisjoint(spellings)


def is_head(word: str) -> bool:
    """Whether it is a noun that tells what kind of thing a name stands for."""
    return word.lower() in HEADS or word.lower().removesuffix("s") in HEADS


def is_legal_form(word: str) -> bool:
    return word.lower() in _LEGAL_FORMS


def is_generic(word: str) -> bool:
    """Whether a word could stand in any name, and so identifies nothing."""
    return word.lower() in GENERIC or word.lower() in FUNCTION_WORDS or is_head(word)
