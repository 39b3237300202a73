"""Pretrained models: naming, loading and running them. torch and transformers are imported at first use."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from safetensors import SafetensorError

from relcf._support.files import file_name, file_sha256
from relcf._support.hub_token import has_token
from relcf._support.progress import progress_bar
from relcf.errors import RelcfError

if TYPE_CHECKING:
    import torch

T = TypeVar("T")
R = TypeVar("R")

_BATCH = 16
_MODEL_FILES = (".safetensors", ".json", ".txt", ".jinja")


@dataclass(frozen=True)
class ModelId:
    """A Hub id and its commit, or a folder's name and the hash of its files. Never a local path."""

    name: str
    revision: str | None = None


def public_name(model: str) -> str:
    """A Hub id as it is, and a local folder without the path that leads to it."""
    return file_name(Path(model).resolve()) if Path(model).is_dir() else model


def identify(model: str) -> ModelId:
    """Identify a local folder, or a Hub model that has been downloaded."""
    return _identities(model)[0]


def _identities(model: str) -> tuple[ModelId, ModelId]:
    """Return the model's identity with its chat templates, and without them."""
    from huggingface_hub import try_to_load_from_cache

    if not Path(model).is_dir():
        config = try_to_load_from_cache(model, "config.json")
        return (ModelId(model, Path(config).parent.name if isinstance(config, str) else None),) * 2
    hashes = {path: file_sha256(path) for path in sorted(Path(model).rglob("*")) if path.suffix in _MODEL_FILES}

    def named(files: Iterable[Path]) -> ModelId:
        digest = hashlib.sha256("".join(hashes[path] for path in files).encode())
        return ModelId(public_name(model), f"sha256:{digest.hexdigest()}")

    return named(hashes), named(path for path in hashes if path.suffix != ".jinja")


@contextmanager
def loading(model: str, option: str) -> Iterator[None]:
    """Turn a failure to load `model` into one message that names the `option` which chooses another."""
    has_token()  # Refuses a malformed one, which the download's error would quote.
    try:
        yield
    except SafetensorError as error:
        raise RelcfError(
            f"Cannot load the model {model!r}: its weights are damaged ({error}). Fetch it again."
        ) from error
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise RelcfError(
            f"Cannot load the model {model!r}: {cause}\n"
            f"Check its name and your connection, or give a Hub id or a folder of safetensors with {option}."
        ) from error


def require_whole(model: str, missing: Iterable[str], option: str) -> None:
    """`transformers` makes up the weights that a checkpoint lacks, and their output would look like a result."""
    if names := sorted(missing):
        raise RelcfError(f"{model!r} lacks {len(names)} weights, such as {names[0]}. Give a whole model with {option}.")


@contextmanager
def quietly(*, keep_warnings: bool = False) -> Iterator[None]:
    """Hide transformers' loading bar, and its table of the pretraining weights that a model does not use."""
    from transformers.utils import logging

    verbosity = logging.get_logger().level
    logging.set_verbosity(verbosity if keep_warnings else logging.ERROR)
    # `disable_progress_bar` would also wipe the settings of huggingface_hub's bars, which cannot be put back.
    hook = logging.set_tqdm_hook(lambda bar, arguments, options: bar(*arguments, **options | {"disable": True}))
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        logging.set_tqdm_hook(hook)


class Pretrained:
    """A model whose weights are read at first use, so a build that is all in the cache never reads them.

    `kind` is the `transformers` auto class, and `option` is how a user chooses another model. `weights_id` keys what
    does not depend on the chat template.
    """

    prefers_bfloat16 = False

    def __init__(self, name: str, kind: Any, *, option: str, full_precision: bool = False) -> None:
        from transformers import AutoConfig

        self._name, self._kind, self._option, self._full_precision = name, kind, option, full_precision
        with loading(name, option):
            self.config = AutoConfig.from_pretrained(name, trust_remote_code=False)
        self.id, self.weights_id = _identities(name)

    @property
    def parameters(self) -> int:
        import torch

        with loading(self._name, self._option), torch.device("meta"):
            return self._kind.from_config(self.config, trust_remote_code=False).num_parameters()

    @cached_property
    def tokenizer(self) -> Any:
        from transformers import AutoTokenizer

        with loading(self._name, self._option):
            return AutoTokenizer.from_pretrained(self._name, trust_remote_code=False)

    @cached_property
    def model(self) -> Any:
        device = best_device()
        dtype = "float32" if self._full_precision or device.type == "cpu" else "auto"
        if self.prefers_bfloat16 and has_bfloat16(device):
            dtype = "bfloat16"
        with loading(self._name, self._option), quietly():
            model, report = self._kind.from_pretrained(
                self._name, dtype=dtype, use_safetensors=True, trust_remote_code=False, output_loading_info=True
            )
        require_whole(self._name, report["missing_keys"], self._option)
        return model.to(device).eval()


def best_device() -> "torch.device":
    import torch

    return (torch.accelerator.is_available() and torch.accelerator.current_accelerator()) or torch.device("cpu")


def has_bfloat16(device: "torch.device") -> bool:
    """Whether the hardware computes in bfloat16. Most CPUs only emulate it, many times more slowly."""
    import torch

    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def in_batches(
    work: Callable[[Sequence[T]], Sequence[R]],
    items: Sequence[T],
    description: str,
    *,
    size: Callable[[Any], int] = len,
) -> list[R]:
    """A result for each item. Items of like size share a batch, so that little is padding."""
    order, results = sorted(range(len(items)), key=lambda i: size(items[i])), dict[int, R]()
    with progress_bar(description, len(items)) as advance:
        for start in range(0, len(items), _BATCH):
            rows = order[start : start + _BATCH]
            results |= zip(rows, work([items[i] for i in rows]), strict=True)
            advance(len(rows))
    return [results[i] for i in range(len(items))]
