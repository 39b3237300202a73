"""What a reader should know beside an audit's verdict, in plain sentences."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from relcf.errors import quoted
from relcf.scoring.verdict import (
    MOSTLY_READS,
    SAMPLE_NOTE,
    consistency_verdict,
    counted,
    headline,
    percent,
    with_interval,
)

if TYPE_CHECKING:
    from relcf.auditing.result import Audit, AuditCounts

_WORTH_A_NOTE = 0.1
_NAMED = 5


def findings(audit: "Audit") -> list[str]:
    if audit.counts.too_many_failures:
        rest = ", and the rest may be the easier ones" if audit.counts.scored else ""
        return [f"{audit.counts.unanswered()}{rest}.", _commonest_cause(audit.counts)]
    gold = [] if audit.task == "texts" else [*_against_the_gold(audit), *_doubts(audit)]
    return [*_about_the_triples(audit), *gold, *_about_the_calls(audit), *_about_the_data(audit)]


def _about_the_triples(audit: "Audit") -> Iterator[str]:
    if total := sum(audit.triple_counts.values()):
        verdicts = ", ".join(f"{count:,} {verdict}" for verdict, count in audit.triple_counts.items())
        yield f"It gave {counted(total, 'distinct triple')} on the originals: {verdicts}."
    if audit.triple_counts.get("remembered") and audit.counts.only_renamed:
        yield (
            f"Some remembered ones may be chance, as {counted(audit.counts.only_renamed, 'triple')} went the other "
            "way: every time with the other names, and never with the real."
        )
    if audit.name_dependence and audit.dependence_stated is not None:
        yield (
            f"Of its dependence, {percent(audit.dependence_stated)} points are stated facts that it loses, and "
            f"{percent(audit.dependence_unstated)} are triples that the gold lacks or the text does not support."
        )
    if audit.counts.reworded > _WORTH_A_NOTE * audit.triple_counts.get("read", 0):
        yield (
            f"{audit.counts.reworded:,} of the read triples came back with the same ends and other words between them. "
            "If its labels are a fixed set, list them as its relations, and another label will count as a loss."
        )


def _against_the_gold(audit: "Audit") -> Iterator[str]:
    figures = audit.figures
    yield from consistency_verdict(figures, audit.task, audit.counts.scored, audit.f1, audit.counterfactual_f1)
    if audit.by_index:
        yield "It answers with indexes and cannot give an old name, so memorised facts cannot be counted."
    elif figures["memorised"].total:
        things, old = ("facts", "names") if audit.task == "documents" else ("labels", "label")
        yield (
            f"For {with_interval(figures['memorised'])} of the changed {things} that it found, its answer on the "
            f"counterfactual still had the old {old}, which is a sign of memory."
            if figures["memorised"].count
            else f"For none of the changed {things} that it found did it answer the counterfactual with the old {old}."
        )
    if figures["names_only_recall"].total:
        share, recall = with_interval(figures["names_only_recall"]), percent(figures["recall"].value)
        yield f"From the names alone its recall is {share}, against {recall}% with the text."


def _commonest_cause(counts: "AuditCounts") -> str:
    return f"The commonest cause: {max(counts.failed, key=counts.failed.__getitem__).rstrip('.')}."


def _doubts(audit: "Audit") -> Iterator[str]:
    """What a reader should know before trusting the gold figures."""
    counts, right = audit.counts, audit.figures["counterfactual_precision"]
    if (audit.figures[headline(audit.figures)].value or 0) >= MOSTLY_READS and 2 * right.count < right.total:
        yield "Most of its answers on the counterfactuals are wrong, so its consistency is no proof that it reads."
    if audit.unmatched:
        first = audit.unmatched[0]
        example = quoted((first.head, first.relation, first.tail) if audit.task == "documents" else first.relation)
        yield (
            f"{counts.unmatched:,} of its {counted(counts.answers, 'answer')} matched no entity or relation and "
            f"counted as wrong, such as {example}."
        )
    if audit.suggested_relation_map:
        label, relation = next(iter(audit.suggested_relation_map.items()))
        yield (
            f"It has labels of its own, such as {quoted(label)}, which seems to mean {quoted(relation)}. Check the "
            "suggested relation map, and audit again with it."
        )
    if counts.reversed > _WORTH_A_NOTE * counts.answers:
        yield f"{counted(counts.reversed, 'wrong answer')} would be right with the head and the tail exchanged."


def _about_the_calls(audit: "Audit") -> Iterator[str]:
    counts = audit.counts
    if counts.failed:
        effect = (
            f"So {counts.unanswered()}. The figures leave them out."
            if counts.scored < counts.asked
            else "That touches only the recall from names alone."
        )
        yield f"{counted(sum(counts.failed.values()), 'call')} failed. {effect} {_commonest_cause(counts)}"
    if counts.reused:
        yield f"{counts.reused:,} of the calls were answered earlier, and not made again."
    if counts.full:
        yield (
            f"In {counted(counts.full, 'call')} it reached the limit of {counted(audit.max_facts or 0, 'fact')}, so a "
            "fact may be lost for lack of room and not for its names."
        )
    if counts.looped:
        yield f"In {counted(counts.looped, 'call')} it repeated itself until it was cut off. What it had said counts."


def _about_the_data(audit: "Audit") -> Iterator[str]:
    for reason, names in audit.left_out.items():
        rest = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        yield f"Left out as {reason}: {', '.join(map(quoted, names[:_NAMED]))}{rest}."
    if audit.counts.unaligned:
        yield f"The audit leaves out {counted(audit.counts.unaligned, 'counterfactual')} that no original fits."
    if audit.task == "documents" and not audit.supported_sha256:
        yield "The dataset does not say which triples its texts support, so the unsupported ones count too."
    if audit.sample:
        yield SAMPLE_NOTE
