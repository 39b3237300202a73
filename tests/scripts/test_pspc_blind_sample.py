import json

import relcf
from scripts.pspc_blind_sample import app
from tests.scripts.conftest import cells


def test_a_small_build_is_tallied_drawn_and_scored(call, tmp_path):
    built = relcf.build(tmp_path / "cf", sample=True, method="random-phrase")
    kept, sheet, key, scores = built.kept["train"], *(tmp_path / name for name in ("sheet", "key", "scores"))
    eligible = kept + sum(built.rejected["train"].values()) - built.rejected["train"]["negative-class"]
    assert call(app, "tally", built.folder)[1].startswith(f"{kept} of {eligible} eligible")
    assert call(app, "draw", built.folder, sheet, key, "--kept", kept + 1)[0] == 1
    assert call(app, "draw", built.folder, sheet, key, "--kept", kept - 3)[0] == 0
    items = list(map(json.loads, key.read_text().splitlines()))
    assert len(items) == kept and "group" not in sheet.read_text()

    lines = [f"{item['item']},{'1,1,2' if item['group'] == 'kept' else '0,1,0'}\n" for item in items]
    scores.write_text("item,expresses,grammatical,score\n" + "".join(lines[1:]))
    assert "lacks 1 items" in call(app, "score", key, scores)[2]
    scores.write_text(scores.read_text() + lines[0])
    call(app, "draw", built.folder, sheet, other := tmp_path / "other", "--kept", kept - 6)
    assert "lacks" in call(app, "score", other, scores)[2]
    table = call(app, "score", key, scores)[1]
    assert cells(table, "mislabelled") == ["3", "0%", "100%", "0.00"]
    assert f"| kept | {kept - 3} | 100% | 100% | 2.00 |" in table
