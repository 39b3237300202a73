"""A model that reads "A runs B" and "A lives in B", and remembers where some people were born."""

import re

from tests.renaming.markup import Listed

TEXT = "Tim Cook runs Apple. Mr Cook lives in Cupertino."
READ = [("Tim Cook", "runs", "Apple"), ("Cook", "lives in", "Cupertino")]
BORN = {"Tim Cook": "Alabama", "Satya Nadella": "Hyderabad"}
_NAME = r"(?!Mr\b)[A-Z]\w+(?: [A-Z]\w+)*"


def facts(text):
    read = re.findall(rf"({_NAME}) (runs|lives in) ({_NAME})", text)
    return read + [(person, "born in", place) for person, place in BORN.items() if person in text]


def finder(text):
    """Every run of capitalised words, so that it finds invented names too."""
    for found in re.finditer(rf"(runs |in )?({_NAME})", text):
        kind = {"runs ": "ORG", "in ": "LOC", None: "PER"}[found[1]]
        yield {"start": found.start(2), "end": found.end(2), "type": kind}


class Names(Listed):
    def propose(self, request, rng):
        return {"person": ["Edward Fowley"], "organisation": ["Norlight"], "place": ["Kelbury"]}[request.category]


OPTIONS = {"finder": lambda text: list(finder(text))}
FIXED = OPTIONS | {"names": Names()}
