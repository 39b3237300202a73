import pytest
from huggingface_hub.utils import are_progress_bars_disabled, disable_progress_bars
from transformers import AutoModel, BertConfig, BertModel
from transformers.utils import logging

from relcf.backends.pretrained import Pretrained, identify


@pytest.fixture
def tiny(tmp_path):
    config = BertConfig(vocab_size=8, hidden_size=4, num_hidden_layers=1, num_attention_heads=1, intermediate_size=4)
    BertModel(config).save_pretrained(tmp_path)
    return str(tmp_path)


def test_a_model_loads_silently_and_leaves_the_users_bars_as_they_were(tiny, capfd):
    def settings():
        bars = logging.is_progress_bar_enabled(), are_progress_bars_disabled(), are_progress_bars_disabled("mine")
        return logging.get_verbosity(), bars

    capfd.readouterr()
    with disable_progress_bars("mine"):
        before = settings()
        model = Pretrained(tiny, AutoModel, option="--model").model
        assert settings() == before

    assert (str(model.dtype), capfd.readouterr().err) == ("torch.float32", "")


def test_a_chat_template_is_part_of_a_folders_identity(tiny, tmp_path):
    plain, ids = identify(tiny), set()
    for template in ("{{ messages }}", "{{ messages[0] }}"):
        (tmp_path / "chat_template.jinja").write_text(template)
        ids.add(identify(tiny))
        assert Pretrained(tiny, AutoModel, option="--model").weights_id == plain
    assert len(ids - {plain}) == 2
