"""`train.py` and `relcf train` in real processes."""

import inspect
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch

import relcf
from relcf._support import launcher
from relcf.cli import train as command
from relcf.training import Run, hardware
from tests.launching import ENVIRONMENT, launch_two
from tests.training.conftest import weights

SCRIPT = Path(__file__).parents[2] / "train.py"


def test_the_script_has_every_option_of_the_function():
    assert set(inspect.signature(command.train).parameters) == set(inspect.signature(relcf.train).parameters)


def test_two_processes_train_as_one_and_score_each_row_once(train, documents, encoder, tmp_path):
    # Seven rows in steps of six: the last step leaves one process with nothing.
    options = "--recipe paper --model atlop --head-rate 1e-3 --epochs 6 --batch-size 1 --accumulation 3"
    paths = ["--dataset", documents, "--encoder", encoder, "--output-dir", tmp_path / "two"]
    done = launch_two("-m", "relcf", "train", *options.split(), *paths)

    two = Run.read(tmp_path / "two")
    one = train(documents, recipe="paper", model="atlop", head_rate=1e-3, epochs=6, batch_size=6)
    assert two.training.processes == 2
    torch.testing.assert_close(weights(two), weights(one), atol=5e-5, rtol=0)
    assert two.scores == one.scores and two.scores.correct > 0
    assert done.stdout.count(two.scores.summary()) == done.stderr.count("Epoch 1:") == 1


def test_a_killed_run_in_mixed_precision_resumes(documents, encoder, tmp_path):
    options = "--recipe small --epochs 3 --save-every 2 --mixed-precision bf16 --resume"
    arguments = [sys.executable, SCRIPT, *options.split(), "--dataset", documents, "--encoder", encoder]
    arguments += ["--output-dir", tmp_path]
    with subprocess.Popen(arguments, env=os.environ | ENVIRONMENT) as process:
        while process.poll() is None and not (tmp_path / "checkpoint" / "state.json").exists():
            time.sleep(0.005)
        process.kill()
    done = subprocess.run(arguments, env=os.environ | ENVIRONMENT, capture_output=True, encoding="utf-8", timeout=600)
    assert done.returncode == 0 and "Resuming after step" in done.stderr, done.stderr
    training = Run.read(tmp_path).training
    assert (training.mixed_precision, training.steps) == ("bf16", 21)
    assert training.history[-1].loss < training.history[0].loss


def test_the_readmes_command_gets_the_threads_and_the_precision_of_a_plain_process(documents, encoder, tmp_path):
    """The hardware here may have no bfloat16, so the script says that it has, and then runs train.py."""
    script = tmp_path / "with_bfloat16.py"
    script.write_text(
        "import runpy, relcf.backends.pretrained as pretrained\n"
        "pretrained.has_bfloat16 = lambda device: True\n"
        f"runpy.run_path({str(SCRIPT)!r}, run_name='__main__')\n",
        encoding="utf-8",
    )
    unset = {name: value for name, value in os.environ.items() if name not in ("OMP_NUM_THREADS", launcher.PRECISION)}
    options = {"env": unset | {"HF_HOME": str(tmp_path)}, "capture_output": True, "encoding": "utf-8"}
    threads = subprocess.run([sys.executable, "-c", "import torch; print(torch.get_num_threads())"], **options).stdout
    launch = [Path(sys.executable).with_name("accelerate"), "launch", script, "--max-steps", "1", "--recipe", "small"]
    done = subprocess.run([*launch, "--dataset", documents, "--encoder", encoder, "--output-dir", tmp_path], **options)
    assert done.returncode == 0, done.stderr
    assert "precision: bf16" in done.stderr and Run.read(tmp_path).training.mixed_precision == "bf16"
    assert torch.accelerator.is_available() or f"threads: {int(threads)})" in " ".join(done.stderr.split())


@pytest.fixture
def launched(monkeypatch, tmp_path):
    """Stand in for a process that the launcher started with these flags and variables, and gave its defaults."""

    def start(flags="", variables=(), config=None, **given):
        file = tmp_path / "default_config.yaml"
        monkeypatch.setattr("accelerate.commands.config.config_args.default_config_file", str(file))
        monkeypatch.setattr("accelerate.commands.config.config_args.default_yaml_config_file", str(file))
        if config is not None:
            file.write_text(f"compute_environment: LOCAL_MACHINE\ndistributed_type: 'NO'\n{config}", encoding="utf-8")
        words = ["accelerate", "launch", *flags.format(file).split(), "train.py"]
        monkeypatch.setattr(launcher, "find", lambda: launcher.Launcher(words, dict(variables)))
        for name, value in ({"OMP_NUM_THREADS": "1", launcher.PRECISION: "no"} | given).items():
            monkeypatch.setenv(name, value)

    return start


@pytest.mark.parametrize(
    ("how", "threads"),
    [
        ({}, None),
        ({"LOCAL_WORLD_SIZE": "2"}, "4"),
        ({"LOCAL_WORLD_SIZE": "16"}, "1"),
        ({"variables": {"OMP_NUM_THREADS": "1"}}, "1"),
        ({"flags": "--num_cpu_threads_per_process 1"}, "1"),
        ({"flags": "--num-cpu-threads-per-process=1"}, "1"),
    ],
)
def test_only_the_users_own_limit_on_threads_stays(launched, monkeypatch, how, threads):
    monkeypatch.setattr(launcher, "cores", lambda: 16)
    monkeypatch.setattr(launcher.psutil, "cpu_count", lambda logical: 8)
    launched(**how)
    launcher.use_the_cores()
    assert os.environ.get("OMP_NUM_THREADS") == threads


@pytest.mark.parametrize(
    ("how", "precision"),
    [
        ({}, None),
        ({"flags": "--mixed_precision no"}, "no"),
        ({"flags": "--mixed-precision=fp16", launcher.PRECISION: "fp16"}, "fp16"),
        ({"variables": {launcher.PRECISION: "fp16"}}, "fp16"),
        ({"config": "mixed_precision: 'no'"}, "no"),
        ({"config": "mixed_precision: 'no'", "flags": "--cpu"}, None),
        ({"config": "mixed_precision: 'no'", "flags": "--cpu --config_file {}"}, "no"),
        ({"config": "num_processes: 1"}, None),
    ],
)
def test_only_a_precision_that_the_user_chose_counts(launched, how, precision):
    launched(**how)
    assert hardware.chosen_precision() == precision


@pytest.mark.parametrize(
    ("given", "spins"), [({}, "5000"), ({"GOMP_SPINCOUNT": "7"}, "7"), ({"OMP_WAIT_POLICY": "ACTIVE"}, "None")]
)
def test_idle_threads_give_way_unless_the_user_says_otherwise(given, spins):
    script = (
        "import os, typer; from relcf.cli.console import run; app = typer.Typer(); "
        "app.command('show')(lambda: print(os.environ.get('GOMP_SPINCOUNT'))); run(app)"
    )
    plain = {name: value for name, value in os.environ.items() if name not in ("GOMP_SPINCOUNT", "OMP_WAIT_POLICY")}
    assert subprocess.check_output([sys.executable, "-c", script], env=plain | given, text=True).strip() == spins
