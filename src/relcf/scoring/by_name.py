"""Predictions that give their entities by name, as a language model does."""

from collections.abc import Iterable
from itertools import product

from relcf.errors import quoted
from relcf.formats.corpus import named
from relcf.records import Document, InvalidRecord, Triple
from relcf.relation_names import wikidata_id
from relcf.scoring.names import Names


def triples_by_name(document: Document, statements: Iterable[tuple[str, str, str]]) -> set[Triple]:
    """Each is (head, relation, tail). As in an audit, a name that entities share earns one gold triple it may mean."""
    names = Names.of(document)
    gold = {(triple.head, triple.tail, wikidata_id(triple.relation)) for triple in document.triples or ()}
    found: dict[tuple[int, int, str], Triple] = {}
    for head, relation, tail in statements:
        for field, name in (("head", head), ("tail", tail)):
            if not names.find(name):
                problem = f"no entity of {named(document)} is called {quoted(name)}"
                raise InvalidRecord(field, f"{problem}. `relcf audit` takes a system that finds its own entities")
        readings = [(*ends, wikidata_id(relation)) for ends in product(names.find(head), names.find(tail))]
        best = min(readings, key=lambda key: (key not in gold, key in gold and key in found, key[0] == key[1]))
        found[best] = Triple(*best[:2], relation)
    return set(found.values())
