"""relcf as a user gets it: from a wheel, from git, and from a fresh clone."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from relcf.cli import app
from relcf.dataset.release import Release
from tests.models.tiny import save_encoder

ROOT = Path(__file__).parents[1]
in_git = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs the git repository")


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def wheel(folder):
    python("-m", "build", "--outdir", folder, ROOT)  # By way of the sdist, so that it is whole too.
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", [wheel, pytest.param(lambda _: f"git+{ROOT.as_uri()}", marks=in_git, id="git")])
def test_an_installed_copy_works_outside_the_checkout_in_an_ascii_locale(built_sample, tmp_path, source):
    python("-m", "pip", "install", "--no-deps", "--target", tmp_path / "site", source(tmp_path / "dist"))
    ascii_locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    elsewhere = {"cwd": tmp_path, "env": os.environ | ascii_locale | {"PYTHONPATH": str(tmp_path / "site")}}
    assert python("-c", "import relcf; print(relcf.__file__)", **elsewhere).startswith(str(tmp_path))
    python(tmp_path / "site/bin/relcf", "build", "ma démo", "--sample", **elsewhere)
    assert Release.open(tmp_path / "ma démo").manifest.counts["test_cf"].kept
    if source is wheel:  # Another process, with another hash seed.
        assert Release.open(tmp_path / "ma démo").manifest == Release.open(built_sample).manifest
        encoder = save_encoder(tmp_path / "encoder")
        assert python(ROOT / "tests" / "library_calls.py", encoder, **elsewhere).strip() == "True"
        assert "--paired" in python(tmp_path / "site/bin/relcf", "train", "--help", **elsewhere)


@in_git
def test_the_quickstart_leaves_a_fresh_clone_clean(built_sample, tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path], check=True)
    printed = python("scripts/quickstart.py", cwd=tmp_path)
    assert "model-written" in printed and "Counterfactual:" in printed
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""


def test_the_version_is_printed(call):
    assert call(app, "--version") == (0, f"relcf {version('relcf')}\n", "")


def test_help_loads_no_heavy_library():
    script = "import sys, relcf.cli; print({'torch', 'datasets', 'pyarrow', 'faiss'} & set(sys.modules))"
    assert python("-c", script).strip() == "set()"
