"""The layouts: recognising one from a record's fields, and writing the ones that are a single file."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from relcf._support.text import plain_key
from relcf.errors import RelcfError, suggest
from relcf.formats import (
    bioc,
    brat,
    casrel,
    crossre,
    deepke,
    doccano,
    docred,
    dygie,
    fewrel,
    glirel,
    klue,
    label_studio,
    opennre,
    prodigy,
    pubtator,
    semeval,
    spans,
    spert,
    tacred,
    tagged,
    webanno,
)
from relcf.formats.corpus import Context
from relcf.formats.fields import Field
from relcf.records import Record, Sentence


class Layout(NamedTuple):
    """A record with named fields has this layout when it has every field of any one of `signs`, and `fits`.

    `read` returns None for a record that it leaves out, once it has said so.
    """

    title: str
    read: Callable[[Field, Context], Record | None]
    signs: tuple[str, ...] = ()
    fits: Callable[[Field], bool] = bool


def _read_spans(row: Field, context: Context) -> Record:
    """A doccano file looks like ours for as long as its records have no entities."""
    return (doccano if doccano.is_example(row) else spans).read_document(row, context)


# The first that a record fits is its layout.
LAYOUTS = {
    "docred": Layout("DocRED", docred.read_document, ("vertexSet", "sents")),
    "tacred": Layout("TACRED", tacred.read_sentence, ("subj_start", "obj_start")),
    "fewrel": Layout("FewRel", fewrel.read_sentence, ("tokens h t", "tokens head tail"), fewrel.is_example),
    "opennre": Layout("OpenNRE", opennre.read_sentence, ("h t token", "h t tokens", "h t text")),
    "dygie": Layout("DyGIE", dygie.read_document, ("sentences ner", "sentences predicted_ner", "sentences doc_key")),
    "tagged": Layout(
        "tagged sentences", tagged.read_sentence, ("",), lambda row: bool(tagged.tagged_column(row.value))
    ),
    "label-studio": Layout("Label Studio", label_studio.read_document, ("",), label_studio.is_task),
    "doccano": Layout("doccano", doccano.read_document, ("text", "data"), doccano.is_example),
    "spert": Layout("SpERT", spert.read_document, ("tokens entities",), spert.is_example),
    "casrel": Layout(
        "CasRel", casrel.read_document, ("text triple_list", "text spo_list", "text relation_list", "sentText")
    ),
    "spans": Layout("spans", _read_spans, ("text entities",)),
    "prodigy": Layout("Prodigy", prodigy.read_document, ("text spans", "text _input_hash", "text answer relations")),
    "bioc": Layout("BioC", bioc.read_document, ("passages",)),
    "ubiai": Layout("UBIAI", prodigy.read_document, ("document tokens",), prodigy.is_ubiai),
    "scier": Layout("SciER", casrel.read_document, ("sentence ner", "text ner rel"), casrel.has_only_names),
    "crossre": Layout("CrossRE", crossre.read_document, ("sentence ner",)),
    "glirel": Layout("GLiREL", glirel.read_document, ("tokenized_text ner",)),
    "klue": Layout("KLUE", klue.read_sentence, ("sentence subject_entity object_entity",)),
    "deepke": Layout("DeepKE", deepke.read_sentence, ("sentence head tail", "text head tail"), deepke.is_example),
    "semeval": Layout("SemEval", tagged.read_sentence),
    "rbert": Layout("R-BERT", tagged.read_sentence),
    "pubtator": Layout("PubTator", pubtator.read_document),
    "brat": Layout("brat", brat.read_document),
    "webanno": Layout("WebAnno TSV", webanno.read_document),
}
# These tools write a project without relations as they write a document in which none holds.
ANNOTATION_TOOLS = ("brat", "label-studio", "doccano", "prodigy", "ubiai", "webanno", "bioc")
TABLE_LAYOUTS = ("tagged", "rbert", "deepke", "klue")
WRITTEN_LAYOUTS = ("docred", "semeval", "tacred", "opennre", "spans", "rbert", "brat", "label-studio")
_TO_ROW: dict[str, Callable[[Any], dict[str, Any]]] = {
    "docred": docred.to_row,
    "tacred": tacred.to_row,
    "opennre": opennre.to_row,
    "spans": spans.to_row,
    "label-studio": label_studio.to_row,
}
_NAMES = {plain_key(name): name for name in LAYOUTS} | {
    "redocred": "docred",
    "tplinker": "casrel",
    "duie": "casrel",
    "scierc": "dygie",
    "biored": "pubtator",
    "inception": "webanno",
    "csv": "tagged",
    "tsv": "tagged",
}


def layout_named(name: str) -> str:
    if plain_key(name) not in _NAMES:
        raise RelcfError(f"There is no format {name!r}. {suggest(name, LAYOUTS)}")
    return _NAMES[plain_key(name)]


def layout_of(row: Any) -> str | None:
    if not isinstance(row, Mapping):
        return None
    keys = {plain_key(str(key)) for key, value in row.items() if value is not None}
    for name, layout in LAYOUTS.items():
        if any(keys >= set(map(plain_key, sign.split())) for sign in layout.signs) and layout.fits(Field(row)):
            return name
    return None


def records_in(value: Any) -> list[Any] | None:
    """The records that one JSON object holds, if it is a BioC collection or a FewRel file."""
    if not isinstance(value, Mapping) or layout_of(value):
        return None
    return bioc.documents_in(Field(value)) or fewrel.sentences_in(Field(value))


def write(records: Sequence[Record], layout: str, extras: Sequence[Mapping[str, Any]]) -> str:
    """The file's text. `extras` are more fields for each record, which only the layouts in JSON have room for.

    JSON is kept to ASCII, since many trainers open it in the locale's encoding.
    """
    sentences = [record for record in records if isinstance(record, Sentence)]
    if layout == "semeval":
        return semeval.write_semeval(sentences)
    if layout == "rbert":
        return "".join(f"{sentence.relation}\t{sentence.tagged}\n" for sentence in sentences)
    lines = []
    for record, extra in zip(records, extras, strict=True):
        row = _TO_ROW[layout](record)
        (row["data"] if layout == "label-studio" else row).update(extra)
        lines.append(json.dumps(row))
    return "\n".join(lines) + "\n" if layout in ("opennre", "spans") else "[\n" + ",\n".join(lines) + "\n]\n"
