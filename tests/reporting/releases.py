"""Two small built folders whose every row is known."""

from relcf.methods.counterfactuals import (
    DocumentCounterfactual,
    Generated,
    Origin,
    Reject,
    Replacement,
    SentenceCounterfactual,
)
from relcf.records import Sentence
from tests.dataset.canned import write
from tests.scoring.examples import document, split

MARKUP = "</script><!--<b>bold</b>&amp;{{7*7}}"
CAUSE, ORIGIN, CONTAINER = "Cause-Effect(e1,e2)", "Entity-Origin(e2,e1)", "Content-Container(e1,e2)"


def documents(folder):
    def record(title, text, triples, types=("PER", "LOC", "LOC", "MISC")):
        row = document(title, text, triples)
        for entity, kind in zip(row["vertexSet"], types, strict=False):
            for mention in entity:
                mention["type"] = kind
        return split(row).records[0]

    def made(origin, changed, entity_map, entity, *names, reason="similar contexts"):
        replacement = Replacement(entity, names[:1], names[1:], "validation", "Some page", reason)
        return DocumentCounterfactual(origin, changed, entity_map, (replacement,))

    facts = [(0, 1, "P19", 0), (0, 2, "P27", 1)]
    test = [
        record(
            "Ada", "[Ada:0] was born in [Zürich:1] . | She was a [Swiss:2] poet ( [old:3] ) .", [*facts, (3, 0, "P1")]
        ),
        record("Alone", "[Bo:0] left [Oslo:1]", [(0, 1, "P551")]),
        record(MARKUP, f"[{MARKUP}:0] {MARKUP} [Rome:1]", [(0, 1, MARKUP)], types=(MARKUP, MARKUP)),
        record("東京", "[太郎:0] は [東京:1] 生まれ 😀", [(0, 1, "P19")]),
    ]
    ada = record(
        "", "[Ada:1] was born in [Zürich:2] . | She was an [Irish:0] poet ( old ) .", [(1, 2, "P19"), (1, 0, "P27")]
    )
    markup = record("", f"[{MARKUP}2:0] {MARKUP} [Rome:1]", [(0, 1, MARKUP)])
    kyoto = record("", "[太郎:0] は [京都:1] 生まれ 😀", [(0, 1, "P19")])
    kept = [
        made(Origin("test", 0), ada, (1, 2, 0, -1), 0, "Swiss", "Irish", reason="both are demonyms"),
        made(Origin("test", 2), markup, (0, 1), 0, MARKUP, f"{MARKUP}2", reason=MARKUP),
        made(Origin("test", 3), kyoto, (0, 1), 1, "東京", "京都"),
    ]
    train = [record(f"Clerk {i}", "[Cy:0] joined [Acme:1]", [(0, 1, "P108")]) for i in range(30)]
    changed = record("", "[Di:0] joined [Acme:1]", [(0, 1, "P108")])
    kept += [made(Origin("train", i, v), changed, (0, 1), 0, "Cy", "Di") for i in range(30) for v in (1, 2)]
    rejects = [Reject(Origin("test", 1), "too-few-affected", "0 of 1 triples changed")]
    generated = Generated(kept, rejects, details={"guards": {"form": 8, "known_facts": 2, "harm": 0}}, notes=[MARKUP])
    return _write(folder, {"train": train, "test": test}, generated, "covered")


def sentences(folder):
    texts = ["The <e1>fire</e1> caused the <e2>smoke</e2>.", "The <e2>box</e2> held <e1>tea</e1>."]
    test = [Sentence.from_tagged(str(i), *row) for i, row in enumerate(zip(texts, (CAUSE, CONTAINER), strict=True), 1)]
    changed = Sentence.from_tagged("", "The <e1>fire</e1> gave off the <e2>smoke</e2>.", ORIGIN)
    kept = [SentenceCounterfactual(Origin("test", 0), changed, "caused", "gave off", "Smoke has a source.")]
    rejects = [Reject(Origin("test", 1), "entity-changed", "e1 is gone", "The box was empty.", "Other", MARKUP)]
    return _write(
        folder,
        {"validation": test, "test": test},
        Generated(kept, rejects),
        "pspc",
    )


def renamed_sentences(folder):
    """The first row is a reject."""
    test = [Sentence.from_tagged(id, "<e1>Fire</e1> made <e2>smoke</e2>.", CAUSE) for id in "12"]
    changed = Sentence.from_tagged("", "<e1>Rain</e1> made <e2>mud</e2>.", CAUSE)
    kept = [SentenceCounterfactual(Origin("test", 1), changed, "", "", "")]
    generated = Generated(kept, [Reject(Origin("test", 0), "no-candidates", "")])
    return _write(folder, {"test": test}, generated, "covered")


def _write(folder, splits, generated, method):
    return write(folder, splits, generated, method=method, name=MARKUP, source={"sample": True})
