"""Language models: on an OpenAI-compatible server, behind files, in this process, or behind the user's own function."""

from relcf.backends.llm.cache import ReplyCache
from relcf.backends.llm.chat import ChatModel, FunctionModel
from relcf.backends.llm.files import FileModel
from relcf.backends.llm.settings import ModelSettings
from relcf.errors import RelcfError


def chat_model(settings: ModelSettings, cache: ReplyCache) -> ChatModel:
    """Return the model that the settings choose. No weights are read and nothing is sent until its `ask` is called."""
    if callable(settings.model):
        return FunctionModel(settings, cache)
    if settings.local:
        from relcf.backends.llm.local import LocalModel

        return LocalModel(settings, cache)
    if settings.by_files:
        return FileModel(settings, cache)
    try:
        from relcf.backends.llm.batch import BatchModel
        from relcf.backends.llm.server import ServerModel
    except ModuleNotFoundError as error:
        raise RelcfError(
            f'A hosted or served model needs the {error.name} package. In your clone, run: pip install ".[all]"'
        ) from error
    return (BatchModel if settings.batch else ServerModel)(settings, cache)
