"""`audit.json`, and the answers behind its figures: `triples.csv`, `failures.jsonl` and `report.html`."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from relcf._support.files import write_whole
from relcf.auditing.extractors import Extractor
from relcf.auditing.figures import FIGURES, NAME_FIGURES, AskedSplit, GoldLedger, NameLedger
from relcf.auditing.findings import findings
from relcf.auditing.folder import AUDIT, FAILURES, RELATION_MAP, REPORT, TRIPLES
from relcf.auditing.matching import Matched, Matcher, Relations
from relcf.auditing.result import Audit, AuditCounts, UnmatchedAnswer, is_many
from relcf.auditing.samples import PairSample, Sample, TextSample
from relcf.auditing.tables import csv_line
from relcf.dataset.pairing import Key, Rules
from relcf.records import key
from relcf.reporting import Answers, Unmatched, audit_page
from relcf.scoring.dependence import AuditedTriple
from relcf.scoring.intervals import Amount, Share, pack
from relcf.scoring.results import DataId
from relcf.scoring.verdict import NO_VERDICT, name_verdict

_COMPARED = ("f1", "counterfactual_f1", "consistency", "consistency_changed", "consistency_supported", "memorised")
_HEADING = ("format_version", "extractor", "kind")


def summed_up(source: Extractor, sample: Sample, names: NameLedger, *, reused: int) -> Audit:
    counts = AuditCounts(
        unit=sample.unit,
        pairs=sample.total,
        asked=sample.size,
        scored=sample.scored,
        failed=dict(sample.failed.most_common()),
        failed_by_side=sample.failed_by_side,
        reused=reused,
        reworded=names.reworded,
        only_renamed=names.only_renamed,
        **source.ended,
    )
    figures = dict.fromkeys(NAME_FIGURES, Share.of([])) if counts.too_many_failures else names.shares()
    too_little = names.too_little(foreign=sample.foreign, unrenamed=sample.unrenamed)
    verdict, sentence = name_verdict(figures["name_dependence"], too_little)
    fields: dict[str, Any] = {"counts": counts, "figures": {}, "by_document": {}}
    if isinstance(sample, PairSample):
        fields |= _gold_fields(sample, counts) | _parts(figures["name_dependence"], names)
    elif isinstance(sample, TextSample):
        fields |= {"task": "texts", "data": sample.texts.id, "renamer": sample.renamer.options}
    fields["figures"] = figures | fields["figures"]
    fields["by_document"] |= {name: _packed(names.by_document(name), fields["data"].rows) for name in NAME_FIGURES}
    relations = sample.relations
    result = Audit(
        extractor=source.id.name,
        kind=source.id.kind,
        version=source.id.version,
        verdict=verdict,
        verdict_sentence=NO_VERDICT if counts.too_many_failures else sentence,
        too_little=too_little,
        retest=figures["retest"].value,
        name_dependence=figures["name_dependence"].value,
        triple_counts=names.verdicts,
        max_facts=None if fields["task"] == "sentences" else source.max_facts,
        left_out=dict(sample.left_out),
        limit=sample.plan.limit,
        seed=sample.plan.seed,
        repeats=1 if sample.plan.is_steady else sample.plan.repeats,
        renamings=sample.plan.renamings,
        negative_label=relations.rules.negative,
        symmetric=sorted(relations.rules.symmetric),
        relation_names=relations.shown,
        relation_map=dict(relations.relation_map),
        **fields,
    )
    # The triples join it unvalidated, or they would all be read into memory.
    return result.model_copy(update={"findings": findings(result), "triples": names.triples.finish()})


def _packed(counts: Mapping[int, Amount | None], rows: int) -> str:
    return pack([counts.get(row, (0, 0)) for row in range(rows)])


def _parts(dependence: Share, names: NameLedger) -> dict[str, float]:
    if dependence.value is None:
        return {}
    stated = min(max(names.stated_dependence(), 0), dependence.value)  # Noise can push either part below 0.
    return {"dependence_stated": stated, "dependence_unstated": dependence.value - stated}


def _gold_fields(sample: PairSample, counts: AuditCounts) -> dict[str, Any]:
    originals, counterfactuals, names = sides = sample.sides
    ledger = sample.ledger
    ends = {type(end) for side in sides for answer in side.answers.values() for one in answer for end in one[::2]}
    by_index = ends == {int}
    if counts.too_many_failures:
        ledger.withhold(*FIGURES)
    if is_many(counts.failed_by_side["names_only"], counts.asked):
        ledger.withhold("names_only_recall")
    if by_index:  # An index cannot hold an old name.
        ledger.withhold("memorised")
    figures = ledger.shares()
    incomplete = {p.factual for p in set(sample.pairs) - set(ledger.pairs)}
    gaps = dict.fromkeys(_COMPARED, incomplete) | {"names_only_recall": incomplete | names.failed.keys()}
    rows = len(originals.split.records)
    return {name: figures[name].value for name in gaps} | {
        "task": originals.split.task,
        "by_index": by_index,
        "counts": counts.model_copy(update={"unaligned": len(sample.pairing.unaligned), **ledger.answers}),
        "data": DataId.of(originals.split),
        "counterfactual_data": DataId.of(counterfactuals.split),
        "supported_sha256": counterfactuals.split.supported_sha256,
        "sample": originals.split.source.sample,
        "figures": figures,
        "by_relation": ledger.shares_by("relation"),
        "by_type": ledger.shares_by("type"),
        "suggested_relation_map": _suggested_map(originals, sample.relations),
        "unmatched": [
            UnmatchedAnswer(side=name, row=key(side.split.records[row]), head=m.head, relation=m.relation, tail=m.tail)
            for p in ledger.pairs
            for name, side, row in (
                ("factual", originals, p.factual),
                ("counterfactual", counterfactuals, p.counterfactual),
            )
            for m in side.matched[row].misses
        ],
        "by_document": {name: _packed(ledger.by_document(name) | dict.fromkeys(gaps[name]), rows) for name in gaps},
    }


def _suggested_map(originals: AskedSplit, relations: Relations) -> dict[str, str]:
    """Each unknown label, commonest first, whose ends most often have one relation in the gold."""
    votes = defaultdict[str, Counter[str]](Counter)
    uses = Counter[str]()
    for row, matched in originals.matched.items():
        for miss in matched.misses:
            if miss.relation and not miss.relation_id and (gold := originals.matchers[row].gold_relations(miss)):
                votes[miss.relation].update(sorted(gold))
                uses[miss.relation] += 1
    best = {label: votes[label].most_common(1)[0] for label, _ in uses.most_common()}
    return {
        label: relations.shown[id]
        for label, (id, count) in best.items()
        if 2 * count > max(uses[label], 2) and id in relations.shown
    }


def write_outputs(folder: Path, audit: Audit, sample: Sample) -> None:
    """`audit.json` comes last, as it marks the audit as finished."""
    write_whole(folder / TRIPLES, _as_csv(audit))
    if audit.suggested_relation_map:
        suggested = audit.relation_map | audit.suggested_relation_map
        write_whole(folder / RELATION_MAP, json.dumps(suggested, indent=2, ensure_ascii=False) + "\n")
    if isinstance(sample, PairSample):
        lost = _lost_triples(sample.ledger, *sample.sides[:2], sample.relations)
        write_whole(folder / FAILURES, (json.dumps(line, ensure_ascii=False) + "\n" for line in lost))
    write_whole(folder / REPORT, _page(audit, sample))
    write_whole(folder / AUDIT, as_json(audit))


def as_json(audit: Audit) -> Iterator[str]:
    """In pieces, with the triples last and one on a line."""
    content = dict.fromkeys(_HEADING) | audit.model_dump(mode="json", exclude={"triples"})
    yield json.dumps(content, indent=2, ensure_ascii=False).removesuffix("\n}") + ',\n  "triples": ['
    for at, triple in enumerate(audit.triples):
        yield f"{',' * bool(at)}\n    {triple.model_dump_json()}"
    yield "\n  ]\n}\n"


def _as_csv(audit: Audit) -> Iterator[str]:
    yield csv_line(AuditedTriple.model_fields)
    for triple in audit.triples:
        yield csv_line(triple.model_dump().values())


def _lost_triples(
    ledger: GoldLedger, factual: AskedSplit, edited: AskedSplit, relations: Relations
) -> Iterator[dict[str, Any]]:
    """A line for each gold answer that was found on the original and not on the counterfactual."""

    def about(side: AskedSplit, row: int, gold: Key) -> dict[str, Any]:
        question, answer = side.questions[row], side.answers[row]
        names = dict(zip(question.order, question.names, strict=True))
        triple = [names[gold[0]], relations.shown[gold[2]], names[gold[1]]]
        if not isinstance(answer, str):
            answer = [(question.name(head), relation, question.name(tail)) for head, relation, tail in answer]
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


def _page(audit: Audit, sample: Sample) -> str:
    answers = None
    if isinstance(sample, PairSample):
        factual, edited, _ = sample.sides
        originals = {
            p.counterfactual: factual.matchers[p.factual] for p in sample.pairs if p.factual in factual.matchers
        }
        answers = _answers(factual, {}), _answers(edited, originals)
    return audit_page(
        audit,
        answers=answers,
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
        misses = dict.fromkeys(old) | {
            (miss.head, miss.relation, miss.tail): miss.relation_id for miss in matched.misses
        }
        unmatched[at] = [Unmatched(*words, old.get(words, ()), relation_id=id) for words, id in misses.items()]
        rest = replace(matched, keys=matched.keys.difference(map(matched.wrong.get, old)))
        predictions.append(rest.prediction(side.split.records[row]))
    failed = {at: side.failed[row] for at, row in enumerate(rows) if row in side.failed}
    return Answers(side.split.select(rows), predictions, unmatched, failed)
