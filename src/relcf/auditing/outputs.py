"""`audit.json`, and the answers behind its figures: `failures.jsonl` and `report.html`."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from relcf._support.files import write_whole
from relcf.auditing.asking import Sample
from relcf.auditing.extractors import Extractor
from relcf.auditing.figures import FIGURES, AskedSplit, Ledger
from relcf.auditing.folder import AUDIT, FAILURES, REPORT
from relcf.auditing.matching import Matched, Matcher, Relations
from relcf.auditing.result import Audit, AuditCounts, UnmatchedAnswer, findings, is_many
from relcf.dataset.pairing import Key, Pair, Rules
from relcf.records import key
from relcf.reporting import Answers, Unmatched, audit_page
from relcf.scoring.dependence import Dependence
from relcf.scoring.intervals import pack
from relcf.scoring.results import DataId

_COMPARED = ("f1", "counterfactual_f1", "consistency", "consistency_changed", "consistency_supported", "memorised")


def summed_up(source: Extractor, sample: Sample, ledger: Ledger, relations: Relations, *, reused: int) -> Audit:
    originals, counterfactuals, names = sides = sample.sides
    pairs = sample.pairs
    # A cause may go on to quote the reply, which differs each time.
    failed = Counter(reason.partition(": ")[0] for side in sides for reason in side.failed.values())
    counts = AuditCounts(
        pairs=len(sample.pairing.pairs),
        unaligned=len(sample.pairing.unaligned),
        asked=len(pairs),
        scored=len(ledger.pairs),
        failed=dict(failed.most_common()),
        failed_by_side={
            "factual": sum(p.factual in originals.failed for p in pairs),
            "counterfactual": sum(p.counterfactual in counterfactuals.failed for p in pairs),
            "names_only": sum(p.factual in names.failed for p in pairs),
        },
        reused=reused,
        **source.ended,
        **{name: ledger.answers[name] for name in ("answers", "unmatched", "ambiguous", "reversed")},
    )
    ends = {type(end) for side in sides for answer in side.answers.values() for one in answer for end in one[::2]}
    by_index = ends == {int}
    if counts.too_many_failures:
        ledger.withhold(*FIGURES)
    if is_many(counts.failed_by_side["names_only"], counts.asked):
        ledger.withhold("names_only_recall")
    if by_index:  # An index cannot hold an old name.
        ledger.withhold("memorised")
    figures = ledger.shares()
    incomplete = {p.factual for p in set(pairs) - set(ledger.pairs)}
    gaps = dict.fromkeys(_COMPARED, incomplete) | {"names_only_recall": incomplete | names.failed.keys()}
    by_document = {name: ledger.by_document(name) | dict.fromkeys(rows) for name, rows in gaps.items()}
    values: dict[str, Any] = {name: figures[name].value for name in gaps}
    result = Audit(
        extractor=source.id.name,
        kind=source.id.kind,
        version=source.id.version,
        task=originals.split.task,
        **values,
        by_index=by_index,
        max_facts=source.max_facts if originals.split.task == "documents" else None,
        counts=counts,
        data=DataId.of(originals.split),
        counterfactual_data=DataId.of(counterfactuals.split),
        supported_sha256=counterfactuals.split.supported_sha256,
        limit=sample.limit,
        seed=sample.seed,
        negative_label=relations.rules.negative,
        symmetric=sorted(relations.rules.symmetric),
        sample=originals.split.source.sample,
        figures=figures,
        by_relation=ledger.shares_by("relation"),
        by_type=ledger.shares_by("type"),
        relation_names=relations.shown,
        unmatched=[
            UnmatchedAnswer(side=name, row=key(side.split.records[row]), head=m.head, relation=m.relation, tail=m.tail)
            for p in ledger.pairs
            for name, side, row in (
                ("factual", originals, p.factual),
                ("counterfactual", counterfactuals, p.counterfactual),
            )
            for m in side.matched[row].misses
        ],
        by_document={
            name: pack([counts.get(row, (0, 0)) for row in range(len(originals.split.records))])
            for name, counts in by_document.items()
        },
    )
    return result.model_copy(update={"findings": findings(result)})


def write_outputs(folder: Path, audit: Audit, sample: Sample, ledger: Ledger, relations: Relations) -> None:
    """`audit.json` comes last, as it marks the audit as finished."""
    originals, counterfactuals, _ = sample.sides
    lost = _lost_triples(ledger, originals, counterfactuals, relations)
    write_whole(folder / FAILURES, "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lost))
    write_whole(folder / REPORT, _page(audit, originals, counterfactuals, sample.pairs))
    write_whole(folder / AUDIT, audit.model_dump_json(indent=2) + "\n")


def _lost_triples(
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


def _page(audit: Audit, factual: AskedSplit, edited: AskedSplit, pairs: Sequence[Pair]) -> str:
    originals = {p.counterfactual: factual.matchers[p.factual] for p in pairs if p.factual in factual.matchers}
    return audit_page(
        Dependence(figures=audit.figures),
        answers=(_answers(factual, {}), _answers(edited, originals)),
        model=audit.extractor,
        name=audit.data.name,
        sample=audit.sample,
        figures=audit.measured(),
        findings=audit.findings,
        relation_names=audit.relation_names,
        rules=Rules(audit.negative_label, frozenset(audit.symmetric)),
        too_many_failures=audit.counts.too_many_failures,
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
