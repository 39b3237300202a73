"""Finding one's way in the page: the search, addresses, the focus, and the list of mistakes."""

import csv

import pytest

from relcf.relation_names import relation_name
from relcf.reporting import Answers, Unmatched
from tests.reporting.releases import CAUSE, CONTAINER, MARKUP, ORIGIN
from tests.reporting.test_answers import (
    BORN,
    CITIZEN,
    COUNTRY,
    DESKTOP,
    FACTS,
    PHONE,
    WORKED,
    answers_page,
    page_of,
    pairs,
    said,
)
from tests.reporting.test_page import texts, titles
from tests.scoring.examples import document, sentence, split

HIGHLIGHTED = """(selector) => [...CSS.highlights.get("pairs")]
    .filter((range) => range.startContainer.parentNode.closest(selector)).map(String)"""
FOCUS_IN_VIEW = """() => {
    const { top, bottom } = document.activeElement.getBoundingClientRect();
    return top > -1 && top < innerHeight - 20 && bottom > 0 ? document.activeElement.id : "out of view";
}"""


def page_of_texts(*documents):
    """Each document is a title and a text in which Ada was born in Bern, and the model gets them all right."""
    originals = [document(title, text, [BORN], is_counterfactual=False) for title, text in documents]
    renamed = [
        document(f"Not {title}", text.replace("Ada", "Bo"), [BORN], is_counterfactual=True, original_doc_id=i)
        for i, (title, text) in enumerate(documents)
    ]
    return answers_page(*(Answers(split(*rows), [said(BORN)] * len(rows)) for rows in (originals, renamed)))


def test_a_search_ignores_typography_keeps_quoted_words_together_and_is_highlighted(show):
    page = show(
        page_of_texts(
            ("Taft–Katsura agreement", "[Ada:0] signed in [Bern:1] . | It was New Year’s Day ."),
            ("Poets", "[Ada:0] O'Neill left the “ Straße ” of [Łódź:1] . | A new year began ."),
            ("Code", "[Ada:0] wrote C++ in [Bern:1] . | That year was new to Saint - Denis ."),
        )
    )
    for query, expected, highlighted in [
        ("Taft-Katsura", ["Taft–Katsura agreement"], ["Taft–Katsura"]),
        ("taft katsura", ["Taft–Katsura agreement"], ["Taft–Katsura"]),
        ("year's", ["Taft–Katsura agreement"], ["Year’s"]),
        ("O’Neill", ["Poets"], ["O'Neill"]),
        ("Saint—Denis", ["Code"], ["Saint - Denis"]),
        ("new year", ["Taft–Katsura agreement", "Poets", "Code"], ["New Year"]),
        ('"new year"', ["Taft–Katsura agreement", "Poets"], ["New Year"]),
        ("began “new year”", ["Poets"], ["began", "new year"]),
        ('"year new', [], []),
        ('the "strasse" of lodz', ["Poets"], ["the “ Straße ” of Łódź"]),
        ("ada wrote c++", ["Code"], ["Ada wrote C++"]),
        ("–", ["Taft–Katsura agreement", "Code"], ["–"]),
    ]:
        page.fill("#search", query)
        assert titles(page) == expected, query
        assert set(page.evaluate(HIGHLIGHTED, "#detail")) == set(highlighted), query
    page.fill("#search", "began")
    assert texts(page, "#found td") == ["A new year began."] * 2
    page.click("#clear")
    assert not page.evaluate(HIGHLIGHTED, "body")


def test_an_address_outlives_a_rerun_that_moves_its_pair_even_if_titles_repeat(show):
    first, second = [("Ada", f"[Ada:0] {verb} [Bern:1]") for verb in ("left", "saw")]
    page = show(page_of_texts(second))
    page.click("[data-triple]")
    address = page.url
    show(page_of_texts(("Early", first[1]), first, second))
    page.goto(address)
    assert texts(page, ".excerpt td td") == ["Ada saw Bern", "Bo saw Bern"] and not page.inner_text("#notice")
    show(page_of_texts(first))
    page.goto(address)
    assert "does not have the pair that the address names, “Ada”" in page.inner_text("#notice")
    assert not page.inner_text("#detail")
    page.keyboard.press("j")
    assert (page.inner_text("#detail h2"), page.inner_text("#notice")) == ("Ada", "")


def test_each_part_of_an_address_that_the_page_lacks_is_named(show):
    page = show(page_of([said(*FACTS), said()]))
    path = page.url
    for address, notice, opened in [
        ("pair=1", ["This page has no pair “1”."], []),
        ("relation=P0&view=x", ["This page has no relation “P0”.", "This page has no view “x”."], []),
        ("title=Life+0&triple=3", ["This pair has no triple “3”."], ["Life 0"]),
        ("title=Life+0&answer=lost", ["The address's filters would hide this pair, so they are cleared."], ["Life 0"]),
        ("title=Life+1&answer=lost", [], ["Life 1"]),
    ]:
        page.goto(f"{path}#{address}")
        assert (texts(page, "#notice p"), texts(page, "#detail h2")) == (notice, opened)


@pytest.mark.parametrize("size", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_the_focus_is_in_view_after_every_key(show, size):
    page = show(page_of([said(BORN)] * 51))
    page.set_viewport_size(size)
    for start, key, expected in [
        (None, "/", "search"),
        ("#weakest [data-value=P108]", "Enter", "results"),
        (None, "Enter", "detail"),
        ("[data-triple='1']", "j", "detail"),
        ("[data-triple='1']", "Escape", "results"),
        ("[data-triple='1']", "/", "search"),
        ("#next", "Enter", "results"),
        ("#terms summary", "k", "results"),
    ]:
        if start:
            page.focus(start)
        page.keyboard.press(key)
        assert page.evaluate(FOCUS_IN_VIEW) == expected, (start, key)
    page.fill("#search", "nobody")
    page.press(".nothing button >> nth=0", "Enter")
    assert page.evaluate(FOCUS_IN_VIEW) == "detail"


def test_no_name_is_cut_on_a_phone(show, document_folder):
    cut = """() => [...document.querySelectorAll(".bars li, .bars .label, #results b")]
        .filter((node) => node.scrollWidth > node.clientWidth || node.scrollHeight > node.clientHeight + 1).length"""
    for source in (page_of([said(BORN)], relation_names={"P19": relation_name("P131")}), document_folder):
        page = show(source)
        page.set_viewport_size(PHONE)
        assert (page.evaluate(cut), page.evaluate("document.documentElement.scrollWidth")) == (0, PHONE["width"])


def saved(page):
    with page.expect_download() as download:
        page.click("#save-mistakes")
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))[1:]


def test_every_kind_of_wrong_answer_is_filtered_listed_and_saved(show):
    """An old fact counts beside the new one, and where its triple is unsupported or was missed on the original."""
    before = [said(*FACTS), said(*FACTS), said(COUNTRY), said(*FACTS, (1, 3, "P551")), said(*FACTS)]
    after = [said(*FACTS), said(BORN, WORKED), said(), said(*FACTS), said(BORN)]
    unmatched = {
        0: [Unmatched("Ada", "born_in", "Bern", [BORN[:3]])],
        1: [Unmatched("Ada", "citizen", "Switzerland", [CITIZEN])],
        2: [Unmatched("Ada", "born_in", "Bern", [BORN[:3]])],
        4: [Unmatched('=1,"é";+2', "residence", MARKUP, relation_id="P551")],
    }
    originals, renamed = pairs(5)
    page = show(answers_page(Answers(originals, before), Answers(renamed, after, unmatched)))
    for answer, relation, expected in [
        ("wrong", "", "01234"),
        ("wrong", "P551", "34"),
        ("extra", "", "3"),
        ("unmatched", "", "4"),
        ("old", "", "012"),
        ("old", "P19", "02"),
    ]:
        page.select_option("[name=answer]", answer)
        page.select_option("[name=relation]", relation)
        assert titles(page) == [f"Life {i}" for i in expected]
    assert texts(page, "#detail h3")[0] == "Wrong answers that the filters find"
    page.click("#list-mistakes")
    page.reload()
    assert texts(page, ".mistakes td:last-child") == ["Ada born_in Bernold names"] * 2
    assert saved(page) == [[f"Life {i}", "counterfactual", "old", "Ada", "born_in", "Bern", "P19"] for i in (0, 2)]
    page.click(".mistakes button >> nth=1")
    assert page.inner_text("#detail h2") == "Life 2"
    page.click("#clear")
    rows = saved(page)
    assert rows[:2] == [
        ["Life 4", "counterfactual", "lost", "Bo", "employer", "Acme", "P108"],
        ["Life 4", "counterfactual", "unmatched", "'=1,\"é\";'+2", "residence", MARKUP, "P551"],
    ]
    assert rows[-1] == ["Life 3", "original", "extra", "Bern", "residence", "Acme", "P551"] and len(rows) == 6
    page.fill("#search", "ada citizen")
    assert titles(page) == ["Life 1"]


def test_a_long_list_of_mistakes_is_drawn_in_parts_and_saved_whole(show):
    page = show(page_of([said(*FACTS)], {0: [Unmatched("Bo", "likes", str(n)) for n in range(230)]}))
    page.click("#list-mistakes")
    assert (len(texts(page, ".mistakes button")), len(saved(page))) == (200, 230)
    page.click("text=Show more: 30 left")
    assert len(texts(page, ".mistakes button")) == 230 and page.is_hidden("text=Show more")


def test_a_sentence_s_old_label_is_from_memory_even_if_the_original_was_missed(show):
    originals = split(*(sentence(i, CAUSE) for i in (1, 2)))
    edited = split(*(sentence(f"{i}-cf1", ORIGIN, original=i) for i in (1, 2)))
    page = show(answers_page(Answers(originals, [None, CAUSE]), Answers(edited, [CAUSE, CONTAINER])))
    for answer, expected in [("old", "Sentence 1"), ("extra", "Sentence 2")]:
        page.select_option("[name=answer]", answer)
        assert (len(titles(page)), page.inner_text("#detail h2")) == (1, expected)
