import random
from itertools import product

import pytest

from relcf.methods.covered.facts import KnownFacts
from tests.methods.covered.markup import document

NAMES = [f"Name{letter}" for letter in "abcdefghijklmnopqrst"]
RELATIONS = ["only early", "both", "only late"]


@pytest.mark.parametrize("seed", range(3))
def test_facts_beside_others_add_to_them_and_leave_them_unchanged(seed):
    rng = random.Random(seed)

    def documents(count, relations):
        # One head has more tails than a tuple holds.
        ends = [(rng.choice([NAMES[0], *rng.sample(NAMES, 1)]), rng.choice(NAMES)) for _ in range(count)]
        facts = [(head, rng.choice(relations), tail) for head, tail in ends]
        return set(facts), [document("t", f"[{h}:0:PER] met [{t}:1:PER]", (0, r, 1)) for h, r, t in facts]

    def facts_of(facts):
        return {(h, r, t) for h, r, t in product(NAMES, RELATIONS, NAMES) if facts.is_fact((h,), r, (t,))}

    (early_facts, early), (late_facts, late) = documents(80, RELATIONS[:2]), documents(20, RELATIONS[1:])
    facts = KnownFacts(early, english=True)
    assert facts_of(KnownFacts(late, english=True, beside=facts)) == early_facts | late_facts
    assert facts_of(facts) == early_facts
