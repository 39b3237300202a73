"""The names, arguments, flags and keys that the docs of 309b56f show. A removal fails, and an addition does not."""

import inspect
import pkgutil
from collections.abc import Iterable, Mapping

import pytest

import relcf
from tests.pins.pinned import FIXTURES, LATER, ROOT, assert_holds, metric_figures, read_json, results, run_program

SURFACE = read_json(LATER / "surface.json")


def failure(function, *arguments, **options):
    with pytest.raises((relcf.RelcfError, TypeError)) as raised:
        function(*arguments, **options)
    return repr(raised.value)


def has_path(value, steps):
    """A step is an attribute, a `[key]`, or `*` for any item."""
    if not steps:
        return True
    step, *rest = steps
    if step == "*":
        items = value.values() if isinstance(value, Mapping) else value
        return isinstance(items, Iterable) and any(has_path(item, rest) for item in items)
    if step.startswith("["):
        return isinstance(value, Mapping) and step[1:-1] in value and has_path(value[step[1:-1]], rest)
    return hasattr(value, step) and has_path(getattr(value, step), rest)


def test_names():
    assert [name for name in SURFACE["names"] if name not in relcf.__all__ or not hasattr(relcf, name)] == []
    assert issubclass(relcf.RelcfError, Exception)


@pytest.mark.parametrize("name", SURFACE["arguments"])
def test_arguments(name, tmp_path):
    function, recorded = pkgutil.resolve_name(name), SURFACE["arguments"][name]
    signature = inspect.signature(function)
    required = {argument: tmp_path for argument, was in recorded.items() if "default" not in was}
    for argument, was in recorded.items():
        if (now := signature.parameters.get(argument)) is None:
            # It may be among the **options. Then a call without data fails in the same way with it as without.
            plain = failure(function, **required)
            assert plain.startswith("RelcfError") and failure(function, **required, no_such_option=None) != plain
            assert failure(function, **required | {argument: was.get("default", tmp_path)}) == plain
            continue
        assert now.kind.name == was["kind"] or (was["kind"], now.kind) == ("KEYWORD_ONLY", now.POSITIONAL_OR_KEYWORD)
        if "position" in was:
            assert list(signature.parameters).index(argument) == was["position"], argument
        if "default" in was:
            assert now.default is not now.empty, f"{argument} is now required"
    for added in (now for argument, now in signature.parameters.items() if argument not in recorded):
        assert added.default is not added.empty or added.kind in (added.VAR_KEYWORD, added.VAR_POSITIONAL), added


@pytest.mark.filterwarnings("ignore:.*found in sys.modules:RuntimeWarning")
@pytest.mark.parametrize("command", SURFACE["commands"])
def test_flags(command):
    """The flags are parsed before `--help` is obeyed, so nothing runs."""
    for flags in SURFACE["commands"][command]:
        assert run_program(ROOT, *command.split(), *flags, "--help")[0] == 0
    assert run_program(ROOT, *command.split(), "--no-such-flag", "--help")[0] != 0


def test_attributes_and_output_keys(old, hub):
    found = results(ROOT, old)
    paths = [(name, path) for name, paths in read_json(FIXTURES / "results.json").items() for path in paths]
    assert [name + path for name, path in paths if not has_path(found[name], path.split(".")[1:])] == []


def test_the_metrics_options(tmp_path):
    found, recorded = metric_figures(ROOT, tmp_path), read_json(FIXTURES / "metric.json")
    # Options that gave other intervals still do, whatever the method.
    assert len({str(one["consistency_interval"]) for one in found}) == 3
    assert_holds(found, [{key: one[key] for key in one if key != "consistency_interval"} for one in recorded])


def test_recipe_keys(tmp_path, hub):
    def is_accepted(line):
        """A recipe is read before its corpus, so a good one fails only because that is absent."""
        key = line.partition(" = ")[0]
        corpus = (
            ("source.hub", "pins/absent") if key in ("source.hub", "source.revision") else ("source.train", "absent")
        )
        texts = dict([corpus]) | ({"pspc.model": "scripted", key: hub.url} if key == "pspc.base_url" else {})
        lines = [f'{name} = "{text}"' for name, text in texts.items()] + ([] if key in texts else [line])
        (tmp_path / "recipe.toml").write_text("\n".join(lines), encoding="utf-8")
        message = failure(relcf.build, tmp_path)
        return "absent" in message and "recipe.toml" not in message

    assert not is_accepted("pspc.no_such_key = 1") and not is_accepted('method = "no-such-method"')
    assert [line for line in SURFACE["recipe"] if not is_accepted(line)] == []
