"""Finding text about crime and atrocity, into which no real name may be brought."""

import re

# Model-written. Each entry is the start of a word.
_CRIME = re.compile(
    r"\b(abduct|anti ?-? ?semit|arrested|assassin|atrocit|briber|concentration camp|convicted|crimes? against|criminal"
    r"|accused of|charged with|corruption|laundering|pleaded guilty|robber|sentenced to|stabb|theft"
    r"|extremis|far ?- ?right|imprison|scandal|smuggl"
    r"|dictator|embezzl|ethnic cleansing|fascis|forger|fraud|gangster|genocid|gestapo|hoax|holocaust|indicted|kidnap"
    r"|lynch(ed|ing)|mafia|massacre|molest|murder|nazi|p(a?)edophil|persecut|pogrom|reprisal|racis"
    r"|rap(e[ds]?|ists?)\b|serial killer"
    r"|sex(ual)? (abuse|assault)|slave(s|ry| trade)\b|supremacis|terroris|tortur|trafficking|treason|war crim)"
)
_OFFENSIVE = re.compile(
    r"\b(ass|bitch|cunt|fag(got)?|fuck|hitler|nigg(a|er)|shit|slut|whore)(e?s|ing)?\b", re.IGNORECASE
)


def mentions_crime(text: str) -> bool:
    return _CRIME.search(text.lower()) is not None


def is_offensive(name: str) -> bool:
    return _OFFENSIVE.search(name) is not None
