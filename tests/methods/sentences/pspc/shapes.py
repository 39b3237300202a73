"""The shapes in which chat models give the same answer."""

import json


def _title(key):
    return key.replace("_", " ").title()


def plain_json(answer):
    return json.dumps(answer)


def fenced_json(answer):
    return f"Sure! Here is the {{answer}}:\n\n```json\n{json.dumps(answer, indent=2)}\n```\n\nHope that helps."


def titled_json(answer):
    return json.dumps({"result": {_title(key): value for key, value in answer.items()}})


def json_with_a_trailing_comma(answer):
    return "{\n" + "".join(f'  "{key}": "{value}",\n' for key, value in answer.items()) + "}"


def thinking_first(answer):
    return f"<think>Perhaps {json.dumps(dict.fromkeys(answer, 'none'))}</think>\n{json.dumps(answer)}"


def thinking_without_an_opening_tag(answer):
    return thinking_first(answer).removeprefix("<think>")


def harmony(answer):
    return f"analysisMaybe {json.dumps(dict.fromkeys(answer, 'none'))}assistantfinal{json.dumps(answer)}"


def single_quotes(answer):
    return repr(answer)


def bold_list(answer):
    lines = [f"{n}. **{_title(key)}:** {value}" for n, (key, value) in enumerate(answer.items(), 1)]
    return "Let's go step by step.\n\n" + "\n".join(lines) + "\n\nLet me know if you need more."


def headings(answer):
    return "\n\n".join(f"### {_title(key)}\n`{value}`" for key, value in answer.items())


def shouting_with_padded_tags(answer):
    text = "\r\n".join(
        f'- **{key.upper()}**: "{value.upper() if "relation" in key else value}"' for key, value in answer.items()
    )
    return text.replace("<e1>", "<E1> ").replace("</e1>", " </E1>")


SHAPES = [
    plain_json,
    fenced_json,
    titled_json,
    json_with_a_trailing_comma,
    thinking_first,
    thinking_without_an_opening_tag,
    harmony,
    single_quotes,
    bold_list,
    headings,
    shouting_with_padded_tags,
]
