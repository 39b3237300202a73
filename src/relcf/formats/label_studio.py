"""Label Studio's JSON export, and its JSON-MIN, which has the regions but none of the relations."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from relcf.errors import quoted
from relcf.formats.corpus import Context
from relcf.formats.fields import Field, first_item
from relcf.formats.offsets import TextMention
from relcf.formats.spans import TextRelation, text_and_offsets
from relcf.formats.standoff import annotated_text, closest_mentions, located
from relcf.records import Document, InvalidRecord

# Label Studio renumbers tasks and has no coreference, so an export keeps both in what it leaves alone.
_TITLE = "relcf_title"
_OUR_REGION = re.compile(r"(entity\d+)-\d+")


def is_task(row: Field) -> bool:
    if isinstance(row.get("data", "task").value, Mapping):
        return not row.get("annotations", "completions", "predictions", "result").missing
    return any(map(_holds_regions, row.value.values()))


def _holds_regions(value: Any) -> bool:
    return isinstance(first := first_item(value), Mapping) and first.keys() >= {"start", "end", "labels"}


def read_document(row: Field, context: Context) -> Document | None:
    """One annotation of the task is read: the ground truth, or else the first. A prediction gives only entities."""
    if not isinstance(row.get("data", "task").value, Mapping):
        return _read_minimal(row, context)
    # Cloud storage gets one file for each annotation, with the task inside it.
    task = row.get("task") if row.get("data").missing else row
    given = row.get("annotations", "completions").items(optional=True) if task is row else [row]
    done = [one for one in given if not _is_set(one.get("was_cancelled", "skipped"))]
    done.sort(key=lambda one: not _is_set(one.get("ground_truth", "honeypot")))
    predictions = [one for one in task.get("predictions").items(optional=True) if isinstance(one.value, Mapping)]
    if not done and (given or not predictions):
        context.warn("task left out", "it was skipped" if given else "nobody has annotated it")
        return None
    chosen, *others = done or predictions
    for other in others if done else ():
        context.warn("second annotation left out", f"{chosen.path} was read", field=other.path)
    for other in predictions if done else others:
        context.warn("prediction left out", f"{chosen.path} was read", field=other.path)
    if not done:
        context.warn("predicted entities", "nobody has annotated it, so it has a prediction's entities, and no labels")

    ids, relations, same = set[str](), list[TextRelation](), defaultdict[str, list[str]](list)
    by_tag = defaultdict[str, list[TextMention]](list)
    # A region's comments and choices share its id, and may stand before its labels.
    for result in sorted(chosen.get("result").items(optional=True), key=lambda one: one.get("type").value != "labels"):
        id, type = result.get("id").key() or result.path, result.get("type").text("")
        if type == "relation":
            relations += _relations(result)
        elif id in ids or (type != "labels" and result.get("value").get("start").missing):
            context.warn("attribute left out", f"a result of type {quoted(type)}", field=result.path)
        else:
            ids.add(id)
            by_tag[result.get("to_name").text("")].append(_mention(id, result.get("value"), context))
            if ours := _OUR_REGION.fullmatch(id):
                same[ours[1]].append(id)
    data = task.get("data")
    context.note_symmetric(data)
    title = context.title(task.get("id") if data.get(_TITLE).missing else data.get(_TITLE))
    text, found = _text(data, by_tag, context)
    return annotated_text(title, text, found, relations if done else None, context, same=same.values())


def _read_minimal(row: Field, context: Context) -> Document | None:
    context.warn_once("no relations in JSON-MIN", "Label Studio leaves them out of it. Export the project as JSON")
    if not context.is_first_annotation(row.get("id").key()):
        return None
    regions = [region for key in row.value if _holds_regions(row.value[key]) for region in row.get(key).items()]
    text, mentions = _text(row, {"": [_mention(region.path, region, context) for region in regions]}, context)
    return annotated_text(context.title(row.get("id")), text, mentions, None, context)


def _is_set(flag: Field) -> bool:
    return str(flag.value).casefold() in ("true", "1")


def _mention(id: str, value: Field, context: Context) -> TextMention:
    is_html = not value.get("startOffset").missing and not str(value.get("start").value).isdecimal()
    if is_html or not value.get("paragraphlabels").missing:
        raise InvalidRecord(value.path, "it marks HTML or a dialogue. Only regions of a <Text> tag can be read")
    types = value.get("labels").items(optional=True)
    if len(types) > 1:
        context.warn("span with two types", "the first type was kept", field=value.path)
    start, end = value.get("start").integer(), value.get("end").integer()
    # A <TextArea> keeps its list of comments in the place of the name.
    name = "" if isinstance(value.get("text").value, list) else value.get("text").text("")
    return TextMention(id, start, end, types[0].text() if types else "", name, value.path)


def _relations(result: Field) -> Iterator[TextRelation]:
    head, tail, direction = result.get("from_id").key(), result.get("to_id").key(), result.get("direction")
    ways = {"right": [(head, tail)], "left": [(tail, head)], "bi": [(head, tail), (tail, head)]}
    if (way := direction.text("right").strip().casefold()) not in ways:
        raise InvalidRecord(direction.path, f"expected right, left or bi, but found {quoted(direction.value)}")
    labels = [label.text() for label in result.get("labels").items(optional=True)]
    if not labels:
        yield TextRelation(head, tail, "", result.path)
    yield from (TextRelation(*ends, label, result.path) for label in labels for ends in ways[way])


def _text(data: Field, by_tag: Mapping[str, list[TextMention]], context: Context) -> tuple[str, list[TextMention]]:
    """The text, and the mentions in it. Where several <Text> tags have regions, a line break parts their texts."""
    by_field = defaultdict[str, list[TextMention]](list)
    for tag, mentions in (by_tag or {"text": []}).items():
        by_field[_field_of(data, tag, mentions)] += mentions
    parts, found = list[str](), list[TextMention]()
    for key in filter(by_field.__contains__, data.value):
        text, shift = data.get(key).text(), sum(map(len, parts)) + len(parts)
        # Label Studio writes a line break inside a region as a backslash and an n.
        mentions = [m if m.name in text else m._replace(name=m.name.replace("\\n", "\n")) for m in by_field[key]]
        found += [m._replace(start=m.start + shift, end=m.end + shift) for m in located(text, mentions, context)]
        parts.append(text)
    return "\n".join(parts), found


def _field_of(data: Field, tag: str, mentions: list[TextMention]) -> str:
    """An export does not say which field a tag shows, so it is the one that holds the names."""

    def fit(key: str) -> tuple[int, int, bool, bool, int]:
        text = data.value[key]
        placed = sum(bool(m.name) and text.startswith(m.name, m.start) for m in mentions)
        return sum(m.name in text for m in mentions), placed, key == tag, key.casefold() == "text", len(text)

    if not (keys := [key for key, value in data.value.items() if isinstance(value, str)]):
        raise InvalidRecord(data.path, "it holds no text")
    return max(keys, key=fit)


def to_row(document: Document) -> dict[str, Any]:
    """A task for Label Studio's relation extraction template, whose tags are named `label` and `text`."""
    text, entities = text_and_offsets(document)
    results: list[dict[str, Any]] = []
    for e, (entity, spans) in enumerate(zip(document.entities, entities, strict=True)):
        for m, (mention, (start, end)) in enumerate(zip(entity, spans, strict=True)):
            value = {
                "start": start,
                "end": end,
                "text": text[start:end],
                "labels": [mention.type] if mention.type else [],
            }
            tags = {"type": "labels", "from_name": "label", "to_name": "text"}
            results.append({"id": f"entity{e}-{m}", **tags, "value": value})
    for triple in document.triples or ():
        head, tail = closest_mentions(document, triple)
        ends = {"from_id": f"entity{triple.head}-{head}", "to_id": f"entity{triple.tail}-{tail}"}
        results.append({"type": "relation", **ends, "direction": "right", "labels": [triple.relation]})
    return {"data": {"text": text, _TITLE: document.title}, "annotations": [{"result": results}]}
