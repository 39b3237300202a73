"""Finding text about crime and atrocity, into which no real name may be brought."""

import re
from functools import lru_cache

from relcf.records import Document

# Model-written. Each entry is the start of a word.
_GRAVE = re.compile(
    r"\b(abduct|anti ?-? ?semit|arrested|assassin|atrocit|briber|concentration camp|convicted|crimes? against|criminal"
    r"|corruption|extremis|far ?- ?right|imprison|scandal|smuggl"
    r"|dictator|embezzl|ethnic cleansing|fascis|forger|fraud|gangster|genocid|gestapo|hoax|holocaust|indicted|kidnap"
    r"|lynch(ed|ing)|mafia|massacre|molest|murder|nazi|p(a?)edophil|persecut|pogrom|reprisal|racis"
    r"|rap(e[ds]?|ists?)\b|serial killer"
    r"|sex(ual)? (abuse|assault)|slave(s|ry| trade)\b|supremacis|terroris|tortur|trafficking|treason|war crim)",
    re.IGNORECASE,
)
_OFFENSIVE = re.compile(
    r"\b(ass|bitch|cunt|fag(got)?|fuck|hitler|nigg(a|er)|shit|slut|whore)(e?s|ing)?\b", re.IGNORECASE
)


@lru_cache(maxsize=1 << 12)
def is_grave(sentence: tuple[str, ...]) -> bool:
    return _GRAVE.search(" ".join(sentence)) is not None


def is_implicated(document: Document, entity: int) -> bool:
    """Whether the entity stands in a sentence about crime or atrocity."""
    return any(is_grave(document.sentences[mention.sentence]) for mention in document.entities[entity])


def may_lend(document: Document, entity: int) -> bool:
    """Whether the entity's names can be put into other texts without giving offence."""
    names = " ".join(mention.name for mention in document.entities[entity])
    return not (is_implicated(document, entity) or _OFFENSIVE.search(names))
