"""The top of an audit's page: the verdict and the triples, with gold labels or none."""

from pathlib import Path

import pytest

import relcf
from relcf.reporting import audit_page, triples
from relcf.scoring.dependence import AuditedTriple, Dependence
from relcf.scoring.intervals import Share
from tests.reporting.releases import MARKUP
from tests.reporting.test_answers import BORN, DESKTOP, PHONE, page_of, said
from tests.reporting.test_finding import FOCUS_IN_VIEW
from tests.reporting.test_page import texts

FIGURES = {
    "name_dependence": Share(value=0.25, interval=[0.15, 0.35], count=25, total=100),
    "retest": Share(value=0.9, interval=[0.8, 0.95], count=90, total=100),
}


def triple(head, verdict="remembered", **changes):
    usual = {"document": "a.txt", "relation": "P27", "tail": "Canada", "in_text": True, "given": 2, "given_renamed": 0}
    return AuditedTriple(head=head, verdict=verdict, **usual | changes)


ATWOOD = triple(
    "Margaret Atwood",
    in_text=False,
    sentence="Margaret Atwood’s novel won.",
    renamed_sentence="Ines da Varga’s novel won.",
)


def dependence(*given):
    counts = {verdict: sum(one.verdict == verdict for one in given) for verdict in ("remembered", "read")}
    sentence = "It depends on the names. It loses 25.0% of them. Truly."
    return Dependence(
        verdict="depends-on-names", verdict_sentence=sentence, figures=FIGURES, triple_counts=counts, triples=given
    )


def unlabelled(audit, **options):
    usual = {"model": "mine", "name": "texts", "findings": [], "sample": False, "too_many_failures": False}
    return audit_page(audit, figures=audit.figures, **usual | options)


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_page_opens_on_the_verdict_and_then_the_remembered_triples(show, size):
    marked_up = triple(MARKUP, relation="__proto__", document=MARKUP * 3, sentence=MARKUP, renamed_sentence=MARKUP)
    audit = dependence(triple("Bo", "read", given_renamed=1), ATWOOD, marked_up)
    page = show(unlabelled(audit, findings=["1 file is empty."]))
    page.set_viewport_size(size)
    assert texts(page, "#verdict > *") == ["It depends on the names.", "It loses 25.0% of them. Truly."]
    assert texts(page, ".figures b, .interval") == [
        "25.0%",
        "95% interval 15.0% to 35.0%",
        "90.0%",
        "95% interval 80.0% to 95.0%",
    ]
    assert texts(page, "#triple-filters b") == ["2", "1", "0", "0"]
    assert texts(page, "#triple-list b") == [
        "Margaret Atwood country of citizenship Canada",
        f"{MARKUP} __proto__ Canada",
    ]
    assert texts(page, ".passage p") == [ATWOOD.sentence, ATWOOD.renamed_sentence, MARKUP, MARKUP]
    assert texts(page, ".passage mark") == ["Margaret Atwood", "Ines da Varga"]
    assert texts(page, "#triple-list .tag") == ["an end is not in the text"]
    assert texts(page, ".findings li") == ["1 file is empty."] and not texts(page, "#pairs, #consistency, a")
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    page.check("[value=read]")
    assert texts(page, "#triple-list .quiet") == ["a.txt · in 2 answers with the real names, and 1 with others"]
    assert "may still be guesses" in page.inner_text("#triples") and "Check these" not in page.inner_text("#triples")


def test_triples_are_searched_and_the_address_keeps_the_view(show):
    page = show(unlabelled(dependence(triple("Bo"), ATWOOD, triple("Atwood's agent", "read"))))
    page.keyboard.type("/atwood's")
    assert page.inner_text("#triple-count") == "The search finds 1 triple, and 1 with another verdict."
    assert page.evaluate("[...CSS.highlights.get('triples')].map(String)") == ["Atwood’s"]
    page.check("[value=read]")
    page.reload()
    assert texts(page, "#triple-list b") == ["Atwood's agent country of citizenship Canada"]
    page.go_back()
    page.go_back()
    assert len(texts(page, "#triple-list b")) == 2
    page.goto(f"{page.url}#verdict=guessed&title=Ada")
    assert texts(page, "#triple-notice p") == ["This page has no title “Ada”.", "This page has no verdict “guessed”."]


def test_the_page_holds_a_bounded_number_of_triples_and_says_so(show, monkeypatch):
    monkeypatch.setitem(triples.MOST_TRIPLES, "remembered", 10)
    given = [*(triple(f"Name {n}", sentence="long " * 1000) for n in range(12)), triple("Last", "read")]
    page = show(unlabelled(dependence(*given)))
    assert "This page has the first 10. All 12 are in triples.csv." in page.inner_text("#triples")
    page.press("#more-triples", "Enter")
    assert page.evaluate("document.activeElement.textContent").startswith("Name 8") and page.is_hidden("#more-triples")
    assert texts(page, ".passage p") == ["long " * 300 + " …"] * 10 and not texts(page, "mark")
    page.check("[value=read]")
    assert len(texts(page, "#triple-list li")) == 1 and "triples.csv" not in page.inner_text("#triples")


def test_with_gold_labels_a_triple_leads_to_its_pair(show):
    audit = dependence(triple("Ada", document="Life 1"), triple("Cy", document="Elsewhere"))
    page = show(page_of([said(BORN)] * 2, dependence=audit, figures=FIGURES))
    order = page.eval_on_selector_all("#verdict, #triples, #consistency, #pairs", "all => all.map(one => one.id)")
    assert order == ["verdict", "triples", "consistency", "pairs"] and texts(page, "#triple-list a") == ["Life 1"]
    page.keyboard.type("/life")
    page.reload()
    assert (len(texts(page, "#triple-list li")), page.inner_text("#notice")) == (1, "")
    page.press("#triple-list a", "Enter")
    page.wait_for_selector("#detail h2:text('Life 1')")
    assert page.evaluate(FOCUS_IN_VIEW) == "results"
    page.keyboard.press("/")
    assert page.evaluate(FOCUS_IN_VIEW) == "search"


def test_a_real_audit_of_texts_shows_its_own_verdict_and_triples(show, tmp_path):
    def extract(example):
        fact = [("Ada Lovelace", "born in", "London")] if "Ada Lovelace" in example.text else []
        return [(example.entities[0], "wrote", "notes"), *fact]

    def finder(text):
        return [{"start": 0, "end": text.index(" wrote"), "type": "person"}]

    folder = tmp_path / "audit"
    audit = relcf.audit(
        extract, [f"Ada Lovelace wrote notes on page {n}." for n in range(12)], finder=finder, output_dir=folder
    )
    page = show((folder / "report.html").read_text(encoding="utf-8"))
    assert " ".join(texts(page, "#verdict > *")) == audit.verdict_sentence
    assert page.inner_text("[data-figure=name_dependence] b") == f"{audit.name_dependence:.1%}" == "50.0%"
    assert texts(page, "#triple-filters b") == ["12", "12", "0", "0"]
    first = next(one for one in audit.triples if one.verdict == "remembered")
    assert texts(page, "#triple-list li:first-child :is(b, mark)") == [
        "Ada Lovelace born in London",
        "Ada Lovelace",
        first.renamed_sentence.partition(" wrote")[0],
    ]


def test_too_many_failures_leave_no_verdict_triple_or_figure(show):
    page = show(unlabelled(dependence(ATWOOD), too_many_failures=True, findings=["9 of 10 calls failed."]))
    assert texts(page, "main > *, #verdict h2")[1:] == ["No verdict: too many calls failed."]
    assert page.inner_text("#verdict p") == "9 of 10 calls failed."


def test_an_audit_in_format_1_gets_no_verdict(show):
    stored = Path(__file__).parents[1] / "pins/fixtures/309b56f/audit-function/audit.json"
    audit = Dependence.model_validate_json(stored.read_bytes())
    page = show(page_of([said(BORN)], dependence=audit, figures=audit.figures))
    assert "cannot tell memory from noise" in page.inner_text("#no-verdict") and not texts(page, "#verdict, #triples")
    assert page.inner_text("[data-figure=f1] b") == f"{audit.figures['f1'].value:.1%}"
