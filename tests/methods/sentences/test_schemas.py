import re
from pathlib import Path

import pytest

from relcf import Pspc
from relcf._support.settings import validate
from relcf.errors import RelcfError
from relcf.labels import SEMEVAL_LABELS
from relcf.methods.sentences.schema import read_schema, schema_for
from relcf.records import Sentence

DOCS = Path(__file__).parents[3] / "docs" / "relation-schemas.md"


@pytest.fixture
def documented(tmp_path):
    """The schema that the docs show, in a file."""
    path = tmp_path / "relations.toml"
    path.write_text(re.search(r"```toml\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.S)[1], encoding="utf-8")
    return path


def test_the_built_in_schemas_have_their_corporas_labels(semeval):
    assert (*semeval.labels, semeval.negative) == SEMEVAL_LABELS
    assert (len(read_schema("tacred").labels), len(read_schema("ACE2005").labels)) == (41, 6)


@pytest.mark.parametrize(
    ("labels", "name", "negative"),
    [
        (["Other", "Cause-Effect(e2,e1)"], "SemEval-2010 Task 8", "Other"),
        (["NA", "per:title"], "TACRED", "NA"),
        (["PHYS", "ART"], "ACE 2005", None),
    ],
)
def test_a_schema_is_recognised_from_the_labels(labels, name, negative):
    schema = schema_for(labels, None)
    assert (schema.name, schema.negative) == (name, negative)


@pytest.mark.parametrize(
    ("labels", "name", "message"),
    [
        (["per:title", "per:titel"], "tacred", "lacks 1 of the corpus's labels, such as 'per:titel'. Did you mean"),
        (["PHYS"], "ace", "neither a file nor one of"),
    ],
)
def test_a_schema_that_is_absent_or_lacks_labels_is_refused(labels, name, message):
    with pytest.raises(RelcfError, match=message):
        schema_for(labels, name)


def test_a_place_of_unknown_size_is_never_called_a_city_or_a_country():
    sentence = Sentence.from_tagged("1", "<e1>a</e1> in <e2>b</e2>", None, head_type="PERSON", tail_type="LOCATION")
    assert [label.name for label in read_schema("tacred").options(sentence)] == ["per:employee_of"]


def test_a_users_schema_needs_no_negative_class(documented):
    schema = schema_for(["treats"], str(documented))
    assert [label.shown for label in schema.labels.values()] == ["drug-cured disease", "drug-side effect"]
    assert schema.negative is None


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("description =", "descripton =", "Did you mean 'description'"),
        ('name = "induces"', 'name = "treats"', "two relations are called 'treats'"),
        ('phrases = ["causes"]', 'replaces = ["treat"]', "no relation or role 'treat'"),
        ('"eases"', '"cures"', "'cures' is both a training phrase and a test phrase"),
        ("{second}", "{tail}", "must hold {first} and {second}"),
        ("</e2>", "", "</e2> must stand once"),
    ],
)
def test_a_mistake_in_a_schema_is_named(documented, old, new, message):
    documented.write_text(documented.read_text(encoding="utf-8").replace(old, new), encoding="utf-8")
    with pytest.raises(RelcfError, match=re.escape(message)):
        read_schema(str(documented))


def test_the_manifest_gets_no_path_address_or_transport_setting(tmp_path):
    settings = Pspc(model="m", base_url="http://me:pw@127.0.0.1:1/v1", relations="a/r.toml", budget=1, batch=True)
    assert settings.resolved(tmp_path).relations == str(tmp_path / "a" / "r.toml")
    assert settings.resolved(tmp_path).public() == Pspc(model="m", relations="r.toml").public()


@pytest.mark.parametrize(
    ("model", "remote"), [("gpt-4o-mini", True), ("o3", True), ("gpt2", False), ("my-modle", False), (None, False)]
)
def test_only_openais_names_leave_the_machine_without_a_url(model, remote):
    assert Pspc(model=model).remote == remote


@pytest.mark.parametrize(
    "table",
    [{"batch": True}, {"base_url": "http://127.0.0.1/v1"}, {"model": "m", "base_url": "http://127.0.0.1:80OO/v1"}],
)
def test_settings_that_name_no_server_are_refused(table):
    with pytest.raises(RelcfError, match=r"`base_url`|http://"):
        validate(Pspc, table, where="recipe")
