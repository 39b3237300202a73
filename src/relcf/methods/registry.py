"""The methods by name. A method registers itself when its class is defined, so relcf's own are imported here."""

from relcf._support.text import plain_key
from relcf.errors import RelcfError, suggest
from relcf.methods.base import REGISTERED, BaseMethod
from relcf.methods.covered.method import CoveredMethod
from relcf.methods.sentences.baselines import paraphrases  # noqa: F401
from relcf.methods.sentences.pspc.method import PspcMethod

DEFAULTS: dict[str, type[BaseMethod]] = {"documents": CoveredMethod, "sentences": PspcMethod}


def methods() -> dict[str, type[BaseMethod]]:
    # An error about a misplaced setting names the first method that has it, and `model` is PSPC's above all.
    return {PspcMethod.name: PspcMethod} | REGISTERED


def method_named(name: str) -> type[BaseMethod]:
    for method in REGISTERED.values():
        if plain_key(method.name) == plain_key(name):
            return method
    raise RelcfError(f"There is no method {name!r}. {suggest(name, REGISTERED)}")
