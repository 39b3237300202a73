from tests.backends.llm.conftest import server  # noqa: F401
