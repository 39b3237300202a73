"""The rules that refuse or repair a renaming. A recipe can switch each off."""

from typing import Literal, get_args

GuardName = Literal[
    "aliases",
    "articles",
    "chronology",
    "demonyms",
    "form",
    "harm",
    "kind",
    "known_facts",
    "leftovers",
    "lossless",
    "mixed_entities",
    "nested_names",
    "shared_names",
    "subject",
    "variety",
]
Guards = frozenset[GuardName]

GUARDS: tuple[GuardName, ...] = get_args(GuardName)
ALL_GUARDS: Guards = frozenset(GUARDS)
