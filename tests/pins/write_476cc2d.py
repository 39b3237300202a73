"""Write fixtures/476cc2d/ with that commit, the only one whose models have format 2. README.md has the command."""

import json
import shutil

from tests.pins import pinned
from tests.pins.pinned import FIXTURES

if __name__ == "__main__":
    shutil.rmtree(FIXTURES / "476cc2d", ignore_errors=True)
    run = pinned.train(FIXTURES, "sentences", "476cc2d/sentences")
    predictions = {"sentences": pinned.predict(FIXTURES, "sentences", run.folder)}
    (FIXTURES / "476cc2d" / "predictions.json").write_text(json.dumps(predictions) + "\n", encoding="utf-8")
