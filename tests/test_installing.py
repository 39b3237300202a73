"""What a user installs holds the whole package, and a fresh clone works. installed.py runs an installed copy."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path
from zipfile import ZipFile

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from relcf.cli import app

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
in_git = pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs the git repository")


def python(*arguments, **options):
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, **options)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def tracked_files():
    """The packages' files, as they are named once installed."""
    paths = subprocess.check_output(["git", "ls-files", "src", "metrics"], cwd=ROOT, encoding="utf-8").splitlines()
    return {path.partition("/")[2] for path in paths}


@in_git
def test_a_wheel_made_from_the_sdist_has_every_file(tmp_path):
    python("-m", "uv", "build", "--out-dir", tmp_path, ROOT)
    with ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert tracked_files() <= set(wheel.namelist())


@in_git
def test_an_install_from_git_has_every_file(tmp_path):
    python("-m", "pip", "install", "--no-deps", "--no-compile", "--target", tmp_path, f"git+{ROOT.as_uri()}")
    assert [name for name in tracked_files() if not (tmp_path / name).is_file()] == []
    assert "--paired" in python(tmp_path / "bin/relcf", "train", "--help", env={"PYTHONPATH": str(tmp_path)})


@in_git
def test_the_quickstart_leaves_a_fresh_clone_clean(built_sample, tmp_path):
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path], check=True)
    printed = python("scripts/quickstart.py", cwd=tmp_path)
    assert "model-written" in printed and "Counterfactual:" in printed
    assert subprocess.check_output(["git", "status", "--porcelain"], cwd=tmp_path) == b""


def pins(name):
    lines = (ROOT / name).read_text("utf-8").splitlines()
    return [Requirement(line) for line in lines if not line.startswith("#")]


@pytest.mark.parametrize("name", ["constraints.txt", "tests/hub/datasets3.txt"])
def test_a_lock_holds_only_exact_versions(name):
    assert pins(name) and all(re.fullmatch(r"==[\w.]+", str(pin.specifier)) for pin in pins(name))


def test_the_lock_meets_every_requirement():
    extras = [line for lines in PROJECT["optional-dependencies"].values() for line in lines]
    for wanted in map(Requirement, [*PROJECT["dependencies"], *extras]):
        locked = [
            str(pin.specifier)[2:] for pin in pins("constraints.txt") if pin.name == canonicalize_name(wanted.name)
        ]
        assert locked and all(map(wanted.specifier.contains, locked)), f"run `make lock` for {wanted}"


def test_the_version_is_the_same_everywhere(call):
    version = PROJECT["version"]
    assert call(app, "--version") == (0, f"relcf {version}\n", "")
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert re.search(r"(?m)^## (\S+)", (ROOT / "CHANGELOG.md").read_text("utf-8"))[1] == version


def test_help_loads_no_heavy_library():
    script = "import sys, relcf.cli; print({'torch', 'datasets', 'pyarrow', 'faiss'} & set(sys.modules))"
    assert python("-c", script).strip() == "set()"
