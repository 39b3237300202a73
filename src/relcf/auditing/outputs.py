"""`failures.jsonl` and `report.html`: the answers behind an audit's figures."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from relcf.auditing.figures import AskedSplit, Ledger
from relcf.auditing.matching import Matched, Matcher, Relations
from relcf.auditing.result import Audit
from relcf.dataset.pairing import Key, Pair, Rules
from relcf.records import key
from relcf.reporting import Answers, Unmatched, answers_page


def lost_triples(
    ledger: Ledger, factual: AskedSplit, edited: AskedSplit, relations: Relations
) -> Iterator[dict[str, Any]]:
    """A line for each gold answer that was found on the original and not on the counterfactual."""

    def about(side: AskedSplit, row: int, gold: Key) -> dict[str, Any]:
        question, answer = side.questions[row], side.answers[row]
        names = dict(zip(question.order, question.names, strict=True))
        triple = [names[gold[0]], relations.shown[gold[2]], names[gold[1]]]
        if not isinstance(answer, str):
            name = side.matchers[row].name
            answer = [(name(head), relation, name(tail)) for head, relation, tail in answer]
        return {"id": key(side.split.records[row]), "triple": triple, "text": question.text, "answer": answer}

    for lost in ledger.lost:
        one = lost.outcome
        yield {
            "relation": one.factual[2],
            "changed": one.changed,
            "supported": one.supported,
            "memorised": lost.memorised,
            "factual": about(factual, one.pair.factual, one.factual),
            "counterfactual": about(edited, one.pair.counterfactual, one.counterfactual),
        }


def page(audit: Audit, factual: AskedSplit, edited: AskedSplit, pairs: Sequence[Pair]) -> str:
    originals = {p.counterfactual: factual.matchers[p.factual] for p in pairs if p.factual in factual.matchers}
    return answers_page(
        _answers(factual, {}),
        _answers(edited, originals),
        model=audit.extractor,
        figures=audit.measured(),
        findings=audit.findings,
        relation_names=audit.relation_names,
        rules=Rules(audit.negative_label, frozenset(audit.symmetric)),
    )


def _answers(side: AskedSplit, originals: Mapping[int, Matcher]) -> Answers:
    """The rows that were asked. A statement of the original's fact is shown as that, whatever else it could mean."""
    rows, predictions, unmatched = sorted(side.questions), [], {}
    for at, row in enumerate(rows):
        matched, original = side.matched.get(row, Matched()), originals.get(row)
        old = {words: facts for words in matched.wrong if original and (facts := original.stated_by([words]))}
        misses = dict.fromkeys([*old, *((miss.head, miss.relation, miss.tail) for miss in matched.misses)])
        unmatched[at] = [Unmatched(*words, old.get(words, ())) for words in misses]
        rest = replace(matched, keys=matched.keys.difference(map(matched.wrong.get, old)))
        predictions.append(rest.prediction(side.split.records[row]))
    failed = {at: side.failed[row] for at, row in enumerate(rows) if row in side.failed}
    return Answers(side.split.select(rows), predictions, unmatched, failed)
