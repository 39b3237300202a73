"""The page of a model's answers, in a browser."""

import re

import pytest
from typer.testing import CliRunner

import relcf
from relcf.cli import app
from relcf.dataset.pairing import AS_GIVEN, pair
from relcf.records import Triple
from relcf.reporting import Answers, Unmatched, audit_page
from relcf.scoring.consistency import CONSISTENCIES, consistency_of, judged
from relcf.scoring.dependence import Dependence
from relcf.scoring.intervals import Share
from tests.reporting.releases import CAUSE, CONTAINER, MARKUP, ORIGIN
from tests.reporting.test_page import texts, titles
from tests.scoring.examples import document, sentence, split, submission

DESKTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 640}
# Born, citizen and worked change with the name, and the text does not support "citizen". Country never changes.
BORN, CITIZEN, WORKED, COUNTRY = FACTS = [(0, 1, "P19", 0), (0, 2, "P27"), (0, 3, "P108", 41), (1, 2, "P17", 0)]
IN_VIEW = """(side) => [...document.querySelectorAll(`.texts td:nth-child(${side + 2}) .entity.lit`)]
    .filter((node) => {
        const box = node.getBoundingClientRect();
        return box.top >= 0 && box.bottom <= innerHeight && box.left >= 0 && box.right <= innerWidth;
    }).map((node) => node.textContent)"""


def pairs(count, supported=True):
    """Long documents, whose last triple has its head in the first sentence and its tail in the last."""

    def row(title, name, **columns):
        first = f"[{name}:0] was born in [Bern:1] , [Switzerland:2] " + "and grew up there " * 30
        text = "|".join([first, *["Years went by ."] * 40, "[Acme:3] hired her"])
        return document(title, text, FACTS, **columns) | ({"supported": [True, False, True, True]} if supported else {})

    originals = [row(f"Life {i}", "Ada", is_counterfactual=False) for i in range(count)]
    renamed = [row(f"Other {i}", "Bo", is_counterfactual=True, original_doc_id=i) for i in range(count)]
    return split(*originals), split(*renamed)


def said(*facts):
    return {Triple(*fact[:3]) for fact in facts}


def answers_page(before, after, dependence=None, figures=None, **options):
    """An audit's page, with the consistencies of these answers."""
    answered = [p for p in pair(before.split, after.split).pairs if p.counterfactual not in after.failed]
    outcomes = list(judged(before.split, after.split, answered, before.predictions, after.predictions, AS_GIVEN))
    measured = {name: consistency_of(o for o in outcomes if name in o.figures).figure for name in CONSISTENCIES}
    figures = {name: figure for name, figure in measured.items() if figure.total} | (figures or {})
    usual = {"model": "", "name": "lives", "findings": [], "sample": False, "too_many_failures": False}
    return audit_page(dependence or Dependence(figures={}), figures=figures, answers=(before, after), **usual | options)


def page_of(after, unmatched=None, failed=None, supported=True, **options):
    """The model is right on every original, and `after` has its answers on the counterfactuals."""
    originals, renamed = pairs(len(after), supported)
    factual = Answers(originals, [said(*FACTS)] * len(after))
    return answers_page(factual, Answers(renamed, after, unmatched or {}, failed or {}), **options)


@pytest.fixture(scope="module")
def mixed():
    """Of twelve pairs, all lose the unsupported triple, three lose "worked", and the last loses "born" too."""
    after = [said(BORN, WORKED, COUNTRY)] * 9 + [said(BORN, COUNTRY)] * 2 + [said((0, 1, "P551"), COUNTRY)]
    return page_of(after, relation_names={"P108": "works for"})


def test_the_page_opens_on_the_headline_and_the_least_consistent_relations(show, mixed):
    page = show(mixed)
    assert page.inner_text(".headline b") == f"{20 / 24:.1%}"
    assert "it found 24 on the originals, and 20 of those again" in page.inner_text("#consistency")
    assert texts(page, ".figures b") == [f"{20 / 36:.1%}", f"{32 / 48:.1%}"]
    assert texts(page, "#weakest .label") == ["works for", "place of birth"]
    assert texts(page, "#weakest .figure") == ["75.0%", "9 of 12", "91.7%", "11 of 12"]
    assert titles(page)[:4] == ["Life 11", "Life 9", "Life 10", "Life 0"]
    assert texts(page, "[data-triple='1'] .tag") == ["unsupported"]
    assert texts(page, "[data-triple='3'] .tag") == ["unchanged"]
    assert page.locator("tr.lost").count() == 2


def test_the_figures_are_those_that_the_page_is_given():
    given = Share(value=0.123, interval=[0.1, 0.456], count=123, total=1000)
    page = page_of([said(*FACTS)], figures={"consistency_supported": given})
    headline = re.search('class="headline">(.*?)</p>', page, re.DOTALL)[1]
    assert re.findall(r"\d+\.\d%", headline) == ["12.3%", "10.0%", "45.6%"]


@pytest.mark.parametrize(("common", "expected"), [("abcde", "abcdez"), ("abcd", "zabcd")])
def test_a_rare_relation_is_ranked_last_unless_few_are_common(common, expected):
    text = "[{}:0] " + " ".join(f"[e{e}:{e}]" for e in range(1, 11))
    facts = [(0, 1, "z"), *((0, e, relation) for relation in common for e in range(1, 11))]
    original = split(document("Ada", text.format("Ada"), facts))
    renamed = split(document("Bo", text.format("Bo"), facts, is_counterfactual=True, original_doc_id=0))
    page = answers_page(Answers(original, [said(*facts)]), Answers(renamed, [said(*facts[1:])]))
    assert "".join(re.findall('<li data-value="(.)"', page)) == expected


def test_a_model_that_finds_nothing_gets_no_figure(show):
    page = show(answers_page(*(Answers(side, [said()]) for side in pairs(1))))
    assert "cannot be measured" in page.inner_text("#consistency") and not texts(
        page, ".headline, #weakest, .figures b"
    )


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_a_chosen_triple_is_lit_in_view_on_both_sides_and_stays_lit(show, mixed, size):
    page = show(mixed)
    page.set_viewport_size(size)
    page.click("tr.lost[data-triple='2']")
    for side, name in enumerate(("Ada", "Bo")):
        assert set(page.evaluate(IN_VIEW, side)) == {name, "Acme"}
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    page.mouse.wheel(0, 400)
    page.hover("[data-triple='3']")
    assert texts(page, "#text .entity.lit") == ["Ada", "Bo", "Acme", "Acme"]
    assert texts(page, "#text tr.lit th") == ["41"]


def test_an_entity_inside_another_mention_is_lit_there(show):
    rows = [document(title, f"[{name}:0] saw [New York:1]", [(0, 2, "P551")]) for title, name in ("aA", "bB")]
    for row in rows:
        row["vertexSet"].append([{"name": "York", "sent_id": 0, "pos": [3, 4], "type": "LOC"}])
    renamed = rows[1] | {"is_counterfactual": True, "original_doc_id": 0}
    page = show(answers_page(Answers(split(rows[0]), [said((0, 2, "P551"))]), Answers(split(renamed), [said()])))
    assert texts(page, ".excerpt .lit") == ["A", "New York", "B", "New York"]


def test_a_lost_triple_shows_the_wrong_answers_for_its_pair_and_no_right_ones(show):
    facts = [(0, 1, "P19"), (0, 1, "P551"), (0, 2, "P108")]
    original = document("Ada", "[Ada:0] , [Bern:1] , [Acme:2]", facts)
    renamed = document("Bo", "[Bo:0] , [Bern:1] , [Acme:2]", facts, is_counterfactual=True, original_doc_id=0)
    after = said(facts[1], (1, 0, "P19"), (1, 2, "P17"))
    page = show(answers_page(Answers(split(original), [said(*facts)]), Answers(split(renamed), [after])))
    assert texts(page, "tr.lost .instead") == ["It said Bern place of birth P19 Bo", "It said nothing in its place"]
    assert texts(page, ".wrong td div") == ["Bern place of birth P19 Bo", "Bern country P17 Acme"]


def test_old_names_are_shown_as_memory_and_failed_pairs_count_nowhere(show):
    old = [Unmatched("Ada", "place of birth", "Bern", [BORN[:3]]), Unmatched("Ada", "employer", "Acme", [WORKED[:3]])]
    unmatched = dict.fromkeys(range(16), (*old, Unmatched(MARKUP, "likes", "tea")))
    extras = {"figures": {"memorised": Share.of([(2, 3)] * 15)}, "findings": [MARKUP], "model": MARKUP}
    page = show(page_of([said()] * 16, unmatched, {0: "TimeoutError"}, **extras))
    assert texts(page, ".findings li") == [MARKUP]
    assert page.inner_text("h1") == f"Does {MARKUP} read, or remember?"
    assert "count in no figure: 1." in page.inner_text("#consistency")
    assert page.inner_text("[data-figure=memorised] dd") == "66.7% of 45"
    assert texts(page, "[data-triple='0'] .instead") == ["It said Ada place of birth Bernold names"]
    assert texts(page, ".wrong td div")[-1] == f"{MARKUP} likes teamatches nothing"
    page.select_option("[name=answer]", "old")
    assert len(titles(page)) == 15
    page.select_option("[name=answer]", "failed")
    assert (titles(page), texts(page, "#detail .facts *")) == (["Life 0"], ["Counterfactual", "TimeoutError"])
    assert not texts(page, ".tick")


def test_no_filter_starts_set_and_an_empty_result_says_which_one_to_drop(show, mixed):
    page = show(mixed)
    page.select_option("[name=relation]", "P17")
    assert len(titles(page)) == 12
    page.select_option("[name=answer]", "lost")
    assert texts(page, ".nothing button") == [
        "Without Something lost: 12 results",
        "Without country (P17): 3 results",
    ]
    page.click(".nothing button >> nth=1")
    assert titles(page) == ["Life 11", "Life 9", "Life 10"]
    page.fill("#search", "nobody")
    page.click("#weakest [data-value=P19]")
    assert (len(titles(page)), texts(page, "#results .bad")) == (12, ["1 of 1 lost"])


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_back_and_a_copied_address_give_the_same_view(show, mixed, size):
    page = show(mixed)
    page.set_viewport_size(size)

    def view():
        fields = page.eval_on_selector_all("#filters [name]", "fields => fields.map(field => field.value)")
        return fields, titles(page), texts(page, "#detail h2"), texts(page, "[data-triple].lit")

    views = []
    for step in (
        lambda: page.click("#weakest [data-value=P108]"),
        lambda: page.type("#search", "life 1"),
        lambda: page.click("#results li >> nth=2"),
        lambda: page.click("[data-triple='1']"),
    ):
        views.append(view())
        step()
        assert view() not in views
    last, address = view(), page.url
    for earlier in reversed(views):
        page.go_back()
        assert view() == earlier
    page.goto("about:blank")
    page.goto(address)
    assert view() == last and set(page.evaluate(IN_VIEW, 1)) == {"Bo", "Switzerland"}


def test_sentence_predictions_are_searched_filtered_and_linked_on_a_phone(show):
    originals = split(*(sentence(i, CAUSE) for i in (1, 2, 3)))
    edited = split(*(sentence(f"{i}-cf1", ORIGIN, original=i) for i in (1, 2, 3)))
    after = Answers(edited, [ORIGIN, CONTAINER, None], {2: [Unmatched("", "no idea", "")]})
    page = show(answers_page(Answers(originals, [CAUSE] * 3), after))
    page.set_viewport_size(PHONE)
    assert page.inner_text(".headline b") == "33.3%"
    assert texts(page, ".instead") == [f"It said {CONTAINER}"]
    page.fill("#search", "The <e1>cat</e1> saw <e2>dog</e2> 3.")
    page.click("#results li")
    assert texts(page, ".instead") == ["It said no ideamatches nothing"]
    assert [page.evaluate(IN_VIEW, side) for side in (0, 1)] == [["cat", "dog"]] * 2
    page.select_option("[name=answer]", "kept")
    assert texts(page, ".nothing button") == ["Without the search: 1 result", "Without Nothing lost: 1 result"]
    page.go_back()
    page.reload()
    assert page.inner_text("#detail h2") == "Sentence 3"
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]


def test_a_folder_takes_lists_as_it_takes_files(show, document_folder, tmp_path):
    before, after = [[(0, 1, "P19"), (0, 2, "P27")], [], [], [(0, 1, "P19")]], [[(1, 2, "P19")], [], [(0, 1, "P551")]]
    page = show(document_folder, predictions=before, cf_predictions=after)
    assert texts(page, "tr.lost td") == [
        "✓太郎 place of birth P19 東京",
        "✗太郎 place of birth P19 京都It said 太郎 residence P551 京都",
    ]
    scores = relcf.score(document_folder, predictions=before, cf_predictions=after)
    assert " ".join(scores.verdict()) in page.inner_text("#consistency") and not texts(page, "#verdict, #no-verdict")
    assert page.inner_text(".headline b") == f"{scores.consistency_supported:.1%}" == "0.0%"
    # Ada's citizenship is missed too, but the judge found no support for it.
    assert texts(page, "#results .bad") == ["1 of 1 lost", "too-few-affected"]
    file = submission(tmp_path / "f", ("Ada", 0, 1, "P19"), ("Ada", 0, 2, "P27"), ("東京", 0, 1, "P19"))
    written = relcf.report(document_folder, output=tmp_path / "a.html", predictions=file, cf_predictions=after)
    assert written.read_bytes() == (tmp_path / "report.html").read_bytes()


def test_the_negative_label_reaches_the_figures(sentence_folder, tmp_path):
    (tmp_path / "f").write_text(f"1\t{CAUSE}\n2\t{CONTAINER}\n", encoding="utf-8")
    (tmp_path / "c").write_text(f"1-cf1\t{ORIGIN}\n", encoding="utf-8")
    files = ["--predictions", tmp_path / "f", "--cf-predictions", tmp_path / "c", "--output", tmp_path / "a.html"]
    CliRunner().invoke(app, list(map(str, ["report", sentence_folder, *files, "--negative-label", CONTAINER])))
    assert f"without {CONTAINER}" in (tmp_path / "a.html").read_text(encoding="utf-8")
