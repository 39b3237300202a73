"""The guide runs as it is written, and its figures replay."""

import shlex
import sys

from relcf.cli import app
from scripts import real_blind
from tests.backends.llm.scripted_server import last_message
from tests.blinding.test_langchain import graph_reply
from tests.blinding.toy import facts
from tests.docs.test_pages import ROOT, blocks

GUIDE = ROOT / "docs/blinding.md"


def test_from_an_audit_to_the_cure_and_the_gate(server, tmp_path, monkeypatch, call):
    server.script = lambda body: graph_reply(body, facts(last_message(body)))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, value in {"OPENAI_API_BASE": server.url, "OPENAI_API_KEY": "none"}.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "texts").mkdir()
    for day in range(40):
        (tmp_path / f"texts/{day}.txt").write_text(f"As of day {day}, Satya Nadella runs Microsoft.")
    (tmp_path / "pipeline.py").write_text("\n".join(blocks(GUIDE, "python")))
    audit, gate = (shlex.split(block)[1:] for block in blocks(GUIDE, "sh") if block.startswith("relcf"))

    status, out, err = call(app, *audit)
    assert status == 0 and "(Satya Nadella, BORN_IN, Hyderabad)" in out
    assert "id='Tim Cook'" in err and "Alabama" not in err
    assert call(app, *gate)[0] == 0
    assert call(app, *(word.replace("blinded", "plain") for word in gate))[0] == 3
    del sys.modules["pipeline"]


def test_the_measured_figures_replay(call):
    status, out, _ = call(real_blind.app, "tally", ROOT / "scripts/measurements/blind")
    assert status == 0 and "not given 261, 266" in out and "| 261, 266 |" in GUIDE.read_text("utf-8")
    assert "not given, against plain: 15.8% (11.7% to 20.9%)" in out
