from relcf.dataset.release import Release
from relcf.renaming.guards import GUARDS
from relcf.reporting.charts import GUARD_RULES
from tests.reporting.releases import CAUSE, CONTAINER, MARKUP, ORIGIN, renamed_sentences


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def titles(page):
    return texts(page, "#results b")


def test_a_document_stands_beside_its_counterfactual_with_changes_marked(show, document_folder):
    page = show(document_folder)
    assert texts(page, ".texts td") == [
        *["Ada was born in Zürich."] * 2,
        "She was a Swiss poet (old).",
        "She was an Irish poet (old).",
    ]
    assert texts(page, ".texts mark") == ["Swiss", "Irish"]
    assert (texts(page, "del"), texts(page, "ins")) == (["a"], ["an"])
    assert texts(page, ".triples td")[2:] == [
        "Ada country of citizenship P27 Swiss",
        "Ada country of citizenship P27 Irishunsupported",
        "old P1 Ada",
        "removed by clean-up",
    ]
    assert texts(page, ".replacements td") == ["Swiss → Irish", "both are demonymsFrom Some page (validation)"]
    page.locator(".triples tbody tr").nth(1).press("Enter")
    assert texts(page, "#text .entity.lit") == ["Ada", "Ada", "Swiss", "Irish"]
    assert texts(page, ".texts tr.lit th") == ["1"]


def test_search_and_filters_narrow_the_list_and_survive_a_reload(show, document_folder):
    page = show(document_folder)
    for query, expected in [("ZURICH irish", ["Ada"]), ("demonym", ["Ada"]), ("京都", ["東京"]), ("(.*", [])]:
        page.fill("#search", query)
        assert titles(page) == expected
    assert "Nothing matches" in page.inner_text("#detail")
    for name, value, expected in [
        ("relation", "P19", ["Ada", "東京"]),
        ("type", "LOC", ["Ada", "東京"]),
        ("split", "test", ["Ada", "Alone", MARKUP, "東京"]),
        ("outcome", "reason:too-few-affected", ["Alone"]),
    ]:
        page.click("#clear")
        page.select_option(f"[name={name}]", value)
        assert titles(page) == expected
    page.reload()
    assert titles(page) == ["Alone"] and "0 of 1 triples changed" in page.inner_text("#detail")


def test_a_pasted_sentence_finds_its_document_and_an_exact_title_comes_first(show, document_folder):
    page = show(document_folder)
    for pasted in (
        "Ada was born in Zürich.",
        "She was an Irish poet ( old ) .",
        "Zürich.\nShe was a Swiss",
    ):
        page.fill("#search", pasted)
        assert titles(page) == ["Ada"]
    page.fill("#search", "太郎は京都生まれ")
    assert titles(page) == ["東京"]
    page.fill("#search", "Clerk 2")
    assert titles(page)[:3] == ["Clerk 2", "Clerk 2", "Clerk 20"] and "Clerk 12" in titles(page)


def test_charts_give_the_counts_and_filter_on_a_click(show, document_folder):
    page = show(document_folder)

    def figures(chart):
        return texts(page, f".bars[aria-label='{chart}'] .figure")

    assert figures("Yield") == ["30 of 30", "30 of 30", "3 of 4"]
    assert (figures("Rejects"), figures("Guards")) == (["1"], ["8", "2"])
    assert figures("Label balance")[0] == f"{30 / 36:.1%} → {60 / 64:.1%}"
    page.click(".bars [data-value='P551']")
    assert titles(page) == ["Alone"]


def test_each_variant_has_its_own_bar_and_the_charts_say_what_they_count(show, document_folder):
    page = show(document_folder)
    assert texts(page, "[aria-label=Yield] .label") == ["train, variant 1", "train, variant 2", "test"]
    page.click("[aria-label=Yield] li >> nth=1")
    assert texts(page, ".bars [aria-pressed=true] .label") == ["train, variant 2"]
    assert texts(page, "#results .quiet") == ["train, variant 2 · 1 new name"] * 30
    page.select_option("[name=split]", "train")
    assert page.inner_text("#count") == "1–50 of 60" and not texts(page, ".bars [aria-pressed=true]")
    assert "Each variant of an original is one attempt" in page.inner_text("#dataset")
    assert texts(page, "[aria-label=Guards] .meaning") == [GUARD_RULES["form"], GUARD_RULES["known_facts"]]


def test_every_guard_is_explained():
    assert set(GUARD_RULES) == set(GUARDS)


def test_the_keyboard_reaches_everything_and_one_page_is_drawn(show, document_folder):
    page = show(document_folder)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)
        return page.inner_text("#detail h2"), page.evaluate("document.activeElement.id")

    assert press("Tab", "Enter")[1] == "search"
    assert press("Escape", "j", "ArrowDown", "k") == ("Alone", "results")
    assert (len(titles(page)), page.inner_text("#count")) == (50, "1–50 of 64")
    assert press("End") == ("Clerk 29", "results") and page.inner_text("#count") == "51–64 of 64"
    assert press("/", "j", "o", "i", "n", "Enter", "Enter") == ("Clerk 0", "detail")
    assert page.input_value("#search") == "join"


def test_markup_shows_as_text_and_unspaced_scripts_stay_unspaced(show, document_folder):
    page = show(document_folder)
    page.select_option("[name=relation]", MARKUP)
    assert page.inner_text("#detail h2") == MARKUP and page.title().startswith(MARKUP)
    assert texts(page, ".texts td") == [f"{MARKUP} {MARKUP} Rome", f"{MARKUP}2 {MARKUP} Rome"]
    assert "bold" not in texts(page, "b") and page.locator("script").count() == 2
    page.click("#clear")
    page.fill("#search", "東京")
    assert texts(page, "#text td") == ["太郎は東京生まれ😀", "太郎は京都生まれ😀"]


def test_sentences_show_the_edit_the_reasoning_and_rejected_attempts(show, sentence_folder, tmp_path):
    (tmp_path / "f").write_text(f"1\t{CAUSE}\n2\t{CONTAINER}\n", encoding="utf-8")
    (tmp_path / "c").write_text(f"1-cf1\t{CAUSE}\n", encoding="utf-8")
    page = show(sentence_folder, predictions=tmp_path / "f", cf_predictions=tmp_path / "c")
    assert (texts(page, "del"), texts(page, "ins")) == (["caused"], ["gave off"])
    assert texts(page, "tr.lost td") == [f"✓fire {CAUSE} smoke", f"✗fire {ORIGIN} smokeIt said {CAUSE}old label"]
    assert texts(page, "#text .entity.lit") == ["fire", "smoke"] * 2
    assert page.inner_text(".headline b") == "0.0%"
    assert texts(page, "#detail .facts dd") == ["caused", "gave off", "Smoke has a source."]
    assert page.is_hidden("[name=type]")
    assert "without Other" in page.inner_text("footer") and page.inner_text("[data-figure=f1] b") == "100.0%"
    assert "2 originals" in page.inner_text("#dataset summary")
    assert texts(page, "[name=split] option") == ["All splits", "test"]
    page.click("#clear")
    page.select_option("[name=relation]", "Other")
    assert texts(page, ".texts [data-role=e1]") == ["tea"]
    assert texts(page, "#detail .facts dd") == ["entity-changed", "e1 is gone", "The box was empty.", "Other", MARKUP]


def test_the_page_shows_the_built_samples_rows_word_for_word(show, built_sample):
    page = show(built_sample)
    page.select_option("[name=split]", "test")
    page.select_option("[name=outcome]", "kept")
    shown = page.evaluate("""() => Array.from(document.querySelectorAll("#results li"), (_, i) => {
        document.querySelectorAll("#results li")[i].click();
        return Array.from(document.querySelectorAll(".texts td:last-child"), (cell) => cell.textContent);
    })""")
    rows = Release.open(built_sample).rows("factual", "test_cf")
    assert [[text.replace(" ", "") for text in row] for row in shown] == [list(map("".join, r["sents"])) for r in rows]
    assert "model-written sample" in page.inner_text("h1")


def test_the_page_opens_on_a_pair_and_finds_a_reject_by_its_reason(show, tmp_path):
    page = show(renamed_sentences(tmp_path / "renamed"))
    assert page.inner_text("#detail h2") == "Sentence 2"
    assert "sentences, made up on purpose" in page.inner_text("body > header")
    page.fill("#search", "no-candidates")
    assert (len(titles(page)), page.inner_text("#detail h2")) == (1, "Sentence 1")
