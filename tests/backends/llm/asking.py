from relcf.backends.llm import chat_model
from relcf.backends.llm.chat import Request
from relcf.backends.llm.settings import ModelSettings

WORDS = [f"word {n}" for n in range(12)]
SHOUTED = [word.upper() for word in WORDS]


def request(text):
    return Request(({"role": "user", "content": text},), {"answer": ()}, expected_tokens=20)


def served(server, cache, **options):
    settings = ModelSettings(**{"model": "scripted", "base_url": server.url, "poll_seconds": 0.001} | options)
    return chat_model(settings, cache)


def ask_server(server, cache, texts, **options):
    return served(server, cache, **options).ask(list(map(request, texts)), "Asking")


def texts(replies):
    return [reply.text for reply in replies]
