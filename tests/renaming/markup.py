"""Texts written inline, with their spans: `[Ann Lee:0:PER] was born in [Oslo:1:LOC].`"""

import re

import relcf


def spans(marked):
    text, entities, at = "", [], 0
    for found in re.finditer(r"\[([^\[]+?):(\d+):(\w+)\]", marked):
        text += marked[at : found.start()]
        entities.append({"id": found[2], "start": len(text), "end": len(text) + len(found[1]), "type": found[3]})
        text += found[1]
        at = found.end()
    return text + marked[at:], entities


def rename(marked, **options):
    text, entities = spans(marked)
    return relcf.rename(text, entities=entities, **options)


class Listed(relcf.NameSource):
    """Proposes the same names, in order, for whatever has a category."""

    def __init__(self, *names):
        self.names = names

    def propose(self, request, rng):
        return self.names if request.category else ()
