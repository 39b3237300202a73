"""A batch runner: it answers a file of requests as the scripted server's `script` would."""

import json


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def write_lines(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines), encoding="utf-8")
    return path


def results(requests, script):
    answered = ((line["custom_id"], script(line["body"])) for line in read_lines(requests))
    return [
        {"custom_id": key, "response": {"status_code": answer.status, "body": answer.body}, "error": None}
        for key, answer in answered
    ]
