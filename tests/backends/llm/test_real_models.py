import socket
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoModelForCausalLM, LlamaConfig, LlamaForCausalLM

from relcf.backends.llm import chat_model
from relcf.backends.llm.likelihood import Likelihood
from relcf.backends.llm.settings import ModelSettings
from relcf.backends.pretrained import Pretrained
from relcf.errors import RelcfError
from tests.backends.llm.asking import ask_server, request

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTIONS = ["What is the capital of France?", "Write a long essay about rivers."]


@pytest.fixture(scope="module")
def pretrained():
    pretrained = Pretrained(SMALL, AutoModelForCausalLM, option="--model", full_precision=True)
    assert pretrained.model.dtype == torch.float32
    return pretrained


@pytest.fixture(scope="module")
def real_server(tmp_path_factory):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    log = tmp_path_factory.mktemp("serve") / "log"
    command = [Path(sys.executable).with_name("transformers"), "serve", SMALL, "--host", "127.0.0.1"]
    command += ["--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + 300
            while not listening(port):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text(encoding="utf-8")
                time.sleep(0.2)
            yield SimpleNamespace(url=f"http://127.0.0.1:{port}/v1")
        finally:
            process.kill()


def local_model(pretrained, cache, **options):
    model = chat_model(ModelSettings(model=SMALL, **options), cache)
    model.pretrained = pretrained  # The same weights, already read.
    return model


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_the_prefix_tree_gives_the_scores_of_plain_forward_passes(pretrained, cache):
    likelihood, preamble = Likelihood(pretrained, cache), "A list.\n"
    likelihood.score([("Something else", " entirely")], "Scoring", preamble=preamble)
    texts = [("The tea", ending) for ending in (" was in a tin.", " was poured into a cup.", " was", " is hot")]
    for parts, scores in likelihood.score(texts, "Scoring", preamble=preamble).items():
        opening, first, second = (pretrained.tokenizer(text)["input_ids"] for text in (f"Text:\n\n{preamble}", *parts))
        tokens = torch.tensor(opening + first + second, device=pretrained.model.device)
        with torch.inference_mode():
            table = pretrained.model(tokens[None]).logits[0, :-1].log_softmax(dim=-1)
        plain = table.gather(1, tokens[1:, None])[len(opening) - 1 :, 0]
        assert scores == pytest.approx([plain[: len(first)].sum().item(), plain[len(first) :].sum().item()], abs=0.01)


def test_another_chat_template_does_not_get_this_ones_replies(pretrained, cache, tmp_path):
    folder = tmp_path / "tiny"
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    LlamaForCausalLM(LlamaConfig(vocab_size=len(pretrained.tokenizer), **sizes)).save_pretrained(folder)
    pretrained.tokenizer.save_pretrained(folder)

    def unanswered():
        model = chat_model(ModelSettings(model=str(folder), max_tokens=1), cache)
        count = len(model.unanswered([request("a")]))
        model.ask([request("a")], "Asking")
        return count

    assert [unanswered(), unanswered()] == [1, 0]
    (folder / "chat_template.jinja").write_text("Be brief. {{ messages[0].content }}")
    assert [unanswered(), unanswered()] == [1, 0]


def test_a_local_model_answers_and_says_when_it_was_cut_off(pretrained, cache):
    model = local_model(pretrained, cache, max_tokens=12)
    short, long = model.ask(list(map(request, QUESTIONS)), "Asking")
    assert "Paris" in short.text
    assert (short.outcome, long.outcome, model.meter.used.requests) == ("complete", "truncated", 2)


def test_a_batch_reads_its_shared_opening_once_and_changes_no_reply(pretrained, cache):
    opening = [{"role": "system", "content": "Answer in a few words. " * 20}]
    requests = [replace(one, messages=(*opening, *one.messages)) for one in map(request, QUESTIONS)]
    model, tokenizer, lengths = pretrained.model, pretrained.tokenizer, []
    with model.get_input_embeddings().register_forward_hook(lambda _, ids, __: lengths.append(ids[0].shape)):
        replies = local_model(pretrained, cache, max_tokens=6).ask(requests, "Asking")
    assert [rows for rows, length in lengths if length > 100] == [1] and {rows for rows, _ in lengths[1:]} == {2}
    for one, reply in zip(requests, replies, strict=True):
        prompt = tokenizer.apply_chat_template(list(one.messages), add_generation_prompt=True, return_tensors="pt")
        plain = model.generate(**prompt.to(model.device), do_sample=False, max_new_tokens=6)
        assert reply.text == tokenizer.decode(plain[0, prompt["input_ids"].shape[1] :], skip_special_tokens=True)


@pytest.mark.parametrize(("native", "dtype"), [(True, torch.bfloat16), (False, torch.float32)])
def test_replies_are_written_in_bfloat16_only_where_the_hardware_has_it(cache, monkeypatch, native, dtype):
    monkeypatch.setattr("relcf.backends.pretrained.best_device", lambda: torch.device("cpu"))
    monkeypatch.setattr("torch.cpu._is_avx512_bf16_supported", lambda: native)
    model = chat_model(ModelSettings(model=SMALL, max_tokens=1), cache)
    assert model.ask([request(QUESTIONS[0])], "Asking")[0].text == "The" and model.pretrained.model.dtype == dtype


def test_the_openai_backend_talks_to_a_real_server(real_server, cache):
    short, long = ask_server(real_server, cache, QUESTIONS, model=SMALL, max_tokens=12, concurrency=2)
    assert "Paris" in short.text
    assert (short.outcome, long.outcome) == ("complete", "truncated")


def test_a_real_server_that_lacks_the_model_stops_the_run(real_server, cache):
    with pytest.raises(RelcfError, match="does not offer the model 'another'"):
        ask_server(real_server, cache, QUESTIONS, model="another")
