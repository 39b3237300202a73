"""What is refused, with one message and the Hub as it was."""

import hashlib
import json
import logging

import pytest
from huggingface_hub import constants

from relcf import RelcfError, publish
from relcf.cli import app
from relcf.cli.console import run
from relcf.dataset.manifest import Manifest
from relcf.hub import check_target
from tests.hub.releases import MIT, documents, sentences
from tests.hub.stand_in import READ_TOKEN

REPO = "ns/towns"


@pytest.mark.parametrize("repo", ["towns", "a/b/c", "ns/a b", "ns/-a", "ns/a--b", "ns/a.git", "ns/é", f"ns/{'a' * 97}"])
def test_a_bad_name(repo):
    with pytest.raises(RelcfError, match="Give NAMESPACE/NAME"):
        check_target(repo, "1.0.0")


@pytest.mark.parametrize("version", ["", "1", "1.0", "1.0.0.0", "01.0.0", "1.0.0-rc1", "1.0.0\n", "main"])
def test_a_bad_version(version):
    with pytest.raises(RelcfError, match=r"as in 1\.0\.0"):
        check_target(REPO, version)


def test_checking_a_target_needs_a_token_and_no_network(hub, monkeypatch):
    check_target(REPO, "1.0.0")
    monkeypatch.delenv("HF_TOKEN")

    with pytest.raises(RelcfError, match="hf auth login"):
        check_target(REPO, "1.0.0")
    assert hub.steps == []


@pytest.mark.parametrize(
    ("token", "message"),
    [
        ("", "there is none. Run `hf auth login`"),
        ("hf_revoked", "does not accept your token"),
        ("hf_revoked\x07", "a character that no token has"),
        (READ_TOKEN, "Use a token that may write to ns"),
    ],
)
@pytest.mark.parametrize("exists", [False, True])
def test_a_token_that_cannot_write(hub, tmp_path, monkeypatch, token, message, exists):
    if exists:
        hub.add(REPO, {"NOTES.md": "Mine."})
    before = repr(hub.repos)
    documents(tmp_path)
    monkeypatch.setenv("HF_TOKEN", token)

    with pytest.raises(RelcfError, match=message) as error:
        publish(tmp_path, repo=REPO, version="1.0.0")
    assert "hf_" not in str(error.value)
    assert (repr(hub.repos), hub.blobs) == (before, {})


def test_no_network(hub, tmp_path, monkeypatch):
    documents(tmp_path)
    hub.shutdown()
    hub.server_close()

    with pytest.raises(RelcfError, match=r"cannot be reached.*Check your connection"):
        publish(tmp_path, repo=REPO, version="1.0.0")
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(RelcfError, match="Unset HF_HUB_OFFLINE"):
        publish(tmp_path, repo=REPO, version="1.0.0")


def test_a_card_that_the_hub_rejects_leaves_no_repository(hub, tmp_path):
    documents(tmp_path)
    hub.fail("validate", 400)

    with pytest.raises(RelcfError, match="refuses the card's metadata"):
        publish(tmp_path, repo=REPO, version="1.0.0")
    assert hub.repos == {}


@pytest.mark.parametrize("damage", [lambda path: path.unlink(), lambda path: path.write_bytes(b"edited")])
@pytest.mark.parametrize("which", [0, -1])
def test_a_folder_that_differs_from_its_manifest(hub, tmp_path, damage, which):
    name = list(documents(tmp_path).manifest.files)[which]
    damage(tmp_path / name)

    with pytest.raises(RelcfError, match=f"Missing or changed: {name}"):
        publish(tmp_path, repo=REPO, version="1.0.0")
    assert hub.steps == []


def test_a_folder_that_loads_other_rows_than_its_manifest_lists(hub, tmp_path):
    manifest = documents(tmp_path).manifest.model_dump()
    next(iter(manifest["files"].values()))["rows"] += 1
    (tmp_path / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")

    with pytest.raises(RelcfError, match=r"loads .* rows in factual"):
        publish(tmp_path, repo=REPO, version="1.0.0")
    assert hub.steps == []


def test_a_folder_that_holds_nothing(hub, tmp_path):
    with pytest.raises(RelcfError, match="after `relcf build`"):
        publish(tmp_path, repo=REPO, version="1.0.0")
    with pytest.raises(RelcfError, match="is not a folder"):
        publish(tmp_path / "typo", repo=REPO, version="1.0.0")


def test_the_sample_is_refused_whatever_the_options(hub, tmp_path):
    documents(tmp_path, source={"sample": True})

    with pytest.raises(RelcfError, match="bundled sample"):
        publish(tmp_path, repo=REPO, version="1.0.0", private=True, license="mit")
    assert hub.steps == []


@pytest.mark.parametrize(
    ("build", "options", "message"),
    [
        (documents, {"source": {"train": "seed.json"}}, "No licence is stated"),
        (documents, {"source": MIT | {"license": "unknown"}}, "No licence is stated"),
        (sentences, {"old": "per:title", "new": "no_relation", "layout": "opennre"}, "TACRED"),
        (sentences, {"old": "r1", "new": "r2", "type": "STATE_OR_PROVINCE"}, "TACRED"),
        (sentences, {"old": "ORG-AFF.Employment(e1,e2)", "new": "Other"}, "ACE 2005"),
        (documents, {"relation": "PER-SOC"}, "ACE 2005"),
        (documents, {"type": "WEA"}, "ACE 2005"),
    ],
)
def test_text_that_may_not_be_shared_stays_off_the_public_hub(hub, tmp_path, build, options, message):
    build(tmp_path, **options)

    with pytest.raises(RelcfError, match=f"{message}.*`license.*`private`"):
        publish(tmp_path, repo=REPO, version="1.0.0")
    assert hub.steps == []


@pytest.mark.parametrize(
    ("build", "options"),
    [(sentences, {"layout": "tacred"}), (documents, {"layout": "dygie", "relation": "PART-OF", "type": "Method"})],
)
def test_open_text_in_a_licensed_corpus_layout_is_not_held_back(hub, tmp_path, build, options):
    build(tmp_path, **options)

    assert not publish(tmp_path, repo=REPO, version="1.0.0", dry_run=True).private


def test_a_stated_licence_or_a_private_repository_lets_it_through(hub, tmp_path):
    sentences(tmp_path, old="per:title", new="no_relation", source={"train": "seed.json"})

    publish(tmp_path, repo="ns/closed", version="1.0.0", private=True)
    publish(tmp_path, repo=REPO, version="1.0.0", license="CC BY 4.0")

    files = hub.repo(REPO).files()
    assert (hub.repo("ns/closed").private, hub.repo(REPO).private) == (True, False)
    assert b"\nlicense: cc-by-4.0\n" in files["README.md"]
    assert Manifest.model_validate_json(files["manifest.json"]).recipe["source"]["license"] == "CC BY 4.0"


@pytest.mark.parametrize("step", ["info", "create"])
def test_a_private_release_never_goes_to_a_public_repository(hub, tmp_path, step):
    documents(tmp_path)
    hub.before(step, lambda: hub.add(REPO, {"NOTES.md": "Public."}))

    with pytest.raises(RelcfError, match="is public, and `private` was given"):
        publish(tmp_path, repo=REPO, version="1.0.0", private=True)
    assert "preupload" not in hub.steps


def test_the_command_prints_the_result_or_one_message(hub, tmp_path, capsys, monkeypatch):
    for setting, value in (("handlers", []), ("propagate", True)):
        monkeypatch.setattr(logging.getLogger("relcf"), setting, value)  # The command changes them for good.
    documents(tmp_path, source={"train": "seed.json"})
    arguments = ["publish", str(tmp_path), "--repo", REPO, "--version", "1.0.0"]

    with pytest.raises(SystemExit, match="1"):
        run(app, arguments)
    refused = capsys.readouterr()
    with pytest.raises(SystemExit, match="0"):
        run(app, [*arguments, "--license", "mit"])

    assert (refused.out, refused.err.count("\n")) == ("", 1)
    assert capsys.readouterr().out.startswith(f"Published {REPO} v1.0.0 (public).")


@pytest.mark.parametrize("details", [{"unanswered_requests": 2}, {"judge": {"unanswered_requests": 2}}])
def test_a_build_whose_requests_went_unanswered(hub, tmp_path, details):
    manifest = documents(tmp_path).manifest.model_copy(update={"details": details})
    (tmp_path / "manifest.json").write_text(manifest.to_json(), encoding="utf-8")

    with pytest.raises(RelcfError, match="unfinished: 2 of its requests"):
        publish(tmp_path, repo=REPO, version="1.0.0")
    assert hub.steps == []


@pytest.mark.parametrize(
    "reject",
    [
        {"reason": "no-reply", "detail": 'HTTP 429: {"error": "org-4bC9"}', "reply": ""},
        {"reason": "refusal", "detail": "", "reply": '{"error": "content_filter for org-4bC9"}'},
    ],
)
def test_stored_rejects_that_quote_a_server(hub, tmp_path, reject):
    manifest = sentences(tmp_path).manifest.model_dump()
    (tmp_path / manifest["rejects"]).write_bytes(line := json.dumps(reject).encode())
    manifest["files"][manifest["rejects"]]["sha256"] = hashlib.sha256(line).hexdigest()
    (tmp_path / "manifest.json").write_text(json.dumps(manifest), encoding="utf-8")

    with pytest.raises(RelcfError, match="quotes a server's error message"):
        publish(tmp_path, repo=REPO, version="1.0.0", allow_unanswered=True)
    assert hub.steps == []
