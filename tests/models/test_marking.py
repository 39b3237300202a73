import pytest

from relcf.models.marking import mark_documents, mark_sentence, type_id
from relcf.records import Document, Mention, Sentence, Triple


def spell(tokenizer, ids):
    return " ".join(tokenizer.convert_ids_to_tokens(list(ids)))


def test_nested_mentions_share_a_marker_and_blank_words_keep_theirs(tokenizer):
    entities = (
        (Mention("bo", 1, 2, 3, "A"), Mention("adas cy", 0, 0, 2, "A")),
        (Mention("adas", 0, 0, 1, "B"),),
        (Mention("\xa0", 1, 0, 1, "new"),),
    )
    triples = (Triple(0, 1, "r"), Triple(1, 0, "unheard of"))
    document = Document("t", (("adas", "cy", "."), ("\xa0", "[SEP]", "bo")), entities, triples)
    (marked,) = mark_documents([document], tokenizer, labels=["q", "r"], entity_types=["A", "B"])
    assert spell(tokenizer, marked.ids) == "[CLS] * ada ##s * cy * . * * [ sep ] * bo * [SEP]"
    spans = [spell(tokenizer, marked.ids[start:end]) for start, end in zip(marked.markers, marked.ends, strict=True)]
    assert spans == ["* bo *", "* ada ##s * cy *", "* ada ##s *", "* *"]
    assert marked.types.tolist() == [1, 2, 0]
    assert marked.triples.tolist() == [[0, 1, 2]]


@pytest.mark.parametrize(
    ("tagged", "head", "tail"),
    [
        ("$ ada <e1>ada</e1> likes <e2>bo cy</e2>.", "$ ada $", "# bo cy #"),
        ("<e2>bo</e2><e1>ada</e1>", "$ ada $", "# bo #"),
        ("<e1><e2>ada</e2> bo</e1>", "$ # ada # bo $", "# ada #"),
    ],
)
def test_sentence_entities_are_found_by_position(tokenizer, tagged, head, tail):
    marked = mark_sentence(Sentence.from_tagged("1", tagged, "b"), tokenizer, labels=["a", "b"], window=32)
    assert [spell(tokenizer, (marked.ids[i] for i in span)) for span in (marked.head, marked.tail)] == [head, tail]
    assert (marked.label, marked.cut) == (1, 0)


def test_a_long_sentence_keeps_both_entities_and_counts_what_is_cut(tokenizer):
    tagged = f"{'and ' * 50}<e1>ada</e1> likes {'then ' * 50} sees <e2>bo</e2>"
    marked = mark_sentence(Sentence.from_tagged("1", tagged, None), tokenizer, labels=["a"], window=11)
    assert spell(tokenizer, marked.ids) == "[CLS] and $ ada $ likes sees # bo # [SEP]"
    assert marked.cut == 99


def test_roberta_gets_word_initial_pieces():
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
    document = Document("t", (("in", "Paris"),), ((Mention("Paris", 0, 1, 2, "LOC"),),), ())
    (marked,) = mark_documents([document], tokenizer, labels=[], entity_types=[])
    assert spell(tokenizer, marked.ids) == "<s> Ġin Ġ* ĠParis Ġ* </s>"
    sentence = Sentence.from_tagged("1", "<e1>Rain</e1> causes <e2>floods</e2>", None)
    marked = mark_sentence(sentence, tokenizer, labels=[], window=32)
    assert spell(tokenizer, marked.ids) == "<s> Ġ$ ĠRain Ġ$ Ġcauses Ġ# Ġfloods Ġ# </s>"


@pytest.mark.parametrize(
    ("given", "expected"), [("PER", 1), ("per", 1), ("person", 1), ("LOC", 2), ("city", 0), ("gene", 4), ("Comet", 0)]
)
def test_a_type_under_another_name_is_the_one_type_that_it_can_mean(given, expected):
    assert type_id(given, ("PER", "LOC", "GPE", "Gene")) == expected
