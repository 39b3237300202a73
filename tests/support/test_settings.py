import codecs
from collections.abc import Callable
from typing import Literal

import numpy as np
import pytest
from pydantic import model_validator

from relcf import RelcfError
from relcf._support.settings import Settings, read_table, validate
from relcf.dataset.recipe import recipe_file
from relcf.methods.sentences.schema import Schema
from tests.formats.samples import text_of

Recipe = recipe_file()
TOML = text_of("recipe.toml")
EXPECTED = Recipe.model_validate(
    {
        "name": "café",
        "method": "covered",
        "seed": 3,
        "source": {"train": "data/train.json", "skip_invalid": True, "license": "mit"},
        "covered": {"preset": "paper", "min_affected": 0.5, "variants": 2},
    }
)


@pytest.fixture
def load(save):
    return lambda content, model=Recipe: validate(model, read_table(save(content), model), where="corpus")


@pytest.mark.parametrize(
    "content",
    [
        TOML,
        text_of("recipe.json"),
        codecs.BOM_UTF8 + TOML.encode(),
        TOML.encode("utf-16"),
        TOML.replace("\n", "\r\n"),
        TOML.replace("[source]", "[Source]").replace("skip_invalid", "Skip-Invalid"),
        TOML.replace('"paper"', '" Paper"').replace('"mit"', '"mit "'),
        TOML.replace("= 3", '= "3"').replace("0.5", '"0.5"').replace("true", '"True"'),
        'format_version = "1"\nlimit = ""\n' + TOML,
    ],
    ids=range(9),
)
def test_a_recipe_saved_another_way(load, content):
    assert load(content) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("variants", "varients", "covered: there is no key 'varients'. Did you mean 'variants'?"),
        ('"paper"', '"papre"', "covered.preset: 'papre' is not a choice. Did you mean 'paper'?"),
        ("variants = 2", "guards = {artciles = false}", "Did you mean 'articles'?"),
        ("seed = 3", "encoder = 'x'", "It belongs in [covered]."),
        ("variants = 2", "limit = 2", "It belongs at the top"),
        ("seed = 3", "seed = 3\nSeed = 4", "'seed' is given twice"),
        ("variants = 2", "guards = {form = true, Form = false}", "covered: 'form' is given twice"),
        ("seed = 3", "pspc = 'gpt'", "pspc: expected a table, but found 'gpt'"),
        ("seed = 3", "seed = true", "seed: expected a whole number, but found True"),
        ("seed = 3", "[pspc]\naspects = 'form'", "pspc.aspects: expected a list, but found 'form'"),
        ('"data/train.json"', '["a", "b"]', "source.train: expected text"),
        ("seed = 3", "format_version = 2\nnew_key = 1", "has format version 2, and this relcf reads up to 1"),
        ('"covered"', "covered", "Put text in quotes."),
        ('"covered"', "“covered”", "Use straight quotes."),
        ("seed = 3", "seed =\xa03", "no-break spaces"),
        ("data/train", "data\\train", "a backslash was read as '\\t'. Put a Windows path in single quotes"),
        ("data/train", "C:\\data", "Put a Windows path in single quotes"),
    ],
)
def test_reading_refuses_a_mistake_with_its_remedy(save, old, new, message):
    with pytest.raises(RelcfError) as error:
        read_table(save(TOML.replace(old, new)), Recipe)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"seed": 1, "seed": 2}', "'seed' stands twice"),
        ('{"seed": 1,\n}', "no comma after the last item"),
        ("a = " + "[" * 5000, "is not valid TOML"),
        (TOML.replace("variants = 2", "variants = 0"), "covered.variants: input should be greater than 0; found 0"),
    ],
    ids=range(4),
)
def test_other_mistakes(load, content, message):
    with pytest.raises(RelcfError, match=message):
        load(content)


def test_a_schema_is_matched_through_its_lists_and_keeps_its_own_names(load):
    relations = [{"Name": name, "Description": "It does."} for name in ("Made Of", "owns")]
    schema = load({"NAME": "Mine", "relations": relations, "kinds": {"Raw Stuff": ["clay"]}}, Schema)
    assert (list(schema.labels), list(schema.kinds)) == (["Made Of", "owns"], ["Raw Stuff"])
    with pytest.raises(RelcfError, match=r"relations\[1\]: there is no key 'role'. Did you mean 'roles'"):
        load({"name": "Mine", "relations": [relations[0], relations[1] | {"role": ["a", "b"]}]}, Schema)


class Sampling(Settings):
    style: Literal["top-k", "greedy"] = "greedy"
    width: int = 1

    @model_validator(mode="before")
    @classmethod
    def _widen(cls, table):
        return {"width": 5} | table if table.get("style") == "top-k" else table


class Own(Settings):
    encoder: str | np.ndarray | None = None
    filters: tuple[Callable, ...] = ()
    weights: dict[str, int] | None = None
    sampling: Sampling = Sampling()


def test_objects_pass_through_untouched():
    vectors = np.zeros(3)
    own = Own(encoder=vectors, filters=[len])
    assert own.encoder is vectors and own.filters == (len,)


def test_a_subclass_sees_the_right_spelling():
    assert Own(encoder=7, sampling={"Style": "Top K"}) == Own(encoder="7", sampling=Sampling(style="top-k", width=5))


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"filter": []}, "Own: there is no key 'filter'. Did you mean 'filters'?"),
        ({"filters": len}, "Own: filters: expected a list, but found <built-in function len>"),
        ({"filters": [len, 3]}, "Own: filters[1]: input should be callable; found 3"),
        ({"encoder": 1.10}, "Own: encoder: expected text, but found 1.1"),
        ({"encoder": []}, "Own: encoder: expected text, but found []"),
        ({"weights": {"a": []}}, "Own: weights.a: expected a whole number, but found []"),
        ({"sampling": {"style": "gredy"}}, "Own: sampling.style: 'gredy' is not a choice. Did you mean 'greedy'?"),
    ],
)
def test_a_mistake_in_keywords_is_one_error(keywords, message):
    with pytest.raises(RelcfError) as error:
        Own(**keywords)
    assert str(error.value) == message
