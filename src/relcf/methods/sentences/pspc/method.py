"""PSPC and its two variants: which editor and verifier their settings choose, and what a build would cost."""

import random
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from relcf.backends.entailment import Entailment
from relcf.backends.llm import chat_model
from relcf.backends.llm.chat import ChatModel
from relcf.backends.llm.cost import Usage
from relcf.backends.llm.likelihood import Likelihood
from relcf.backends.llm.settings import ModelSettings, ServerSettings
from relcf.backends.pretrained import ModelId
from relcf.errors import RelcfError
from relcf.methods.counterfactuals import Splits
from relcf.methods.sentences.edit import Editor, Outcomes, Tasks
from relcf.methods.sentences.method import INDEPENDENT, EditJob, SentenceMethod
from relcf.methods.sentences.pspc.guided import GuidedEditor
from relcf.methods.sentences.pspc.prompt import Prompts, PromptSettings
from relcf.methods.sentences.pspc.prompted import DryRun, PromptedEditor
from relcf.methods.sentences.pspc.rounds import Propose, Rounds, RoundSettings
from relcf.methods.sentences.pspc.verifier import EntailmentVerifier, require_statements
from relcf.methods.sentences.schema import Schema
from relcf.records import Sentence

# At 1.7 billion parameters the paper's prompt still fails; models of the next common size are asked to follow it.
_SMALL_MODEL = 6e9
_EVEN_SHARE = 0.22
# The paper makes one request for each sentence, and takes whichever label comes.
_PAPER = {"mode": "prompt", "revised_prompt": False, "second_try": False, "max_reversals": 1, "max_label_share": 1}
_GUIDED = (
    "These rows come from the guided mode, which is relcf's adaptation of the method to small models and not the "
    "paper's prompt: the model only ranks phrases from the relation schema."
)
_UNVERIFIED = "No verifier read the counterfactuals, so nothing has checked that they express their labels."
_PROBE = "A model made the labels of test_cf, so it is a probe and not a benchmark."
_SECOND_TRIES = "This leaves out second tries of edits that are yet to be written, which at most double it."
_HELD_OUT = "It uses phrases that train's counterfactuals never do."


@dataclass(frozen=True)
class Estimate:
    """What a build would still have to ask for. `dollars` is None when the model's price is unknown."""

    model: str
    sentences: int
    usage: Usage
    dollars: float | None
    guided: bool

    def __str__(self) -> str:
        opening = f"{self.sentences:,} sentences to edit with {self.model}"
        if self.guided:
            return f"{opening}, in guided mode on this machine: no requests, no tokens to pay for, $0."
        unknown = "unknown; set input_price and output_price under [pspc]"
        cost = unknown if self.dollars is None else f"about ${self.dollars:.4f}"
        return f"{opening}.\nNot yet in the cache: about {self.usage}.\nCost: {cost}.\n{_SECOND_TRIES}"


class PspcMethod(RoundSettings, PromptSettings, SentenceMethod, ModelSettings):
    """What `relcf.Pspc` does in a build."""

    name = "pspc"
    title = "PSPC"
    credit = f"That paper gives the method. {INDEPENDENT}"
    model_settings = ("editor", "model", "verifier")
    outputs = (*SentenceMethod.outputs, "ask", "answers")
    # What the card says of a variant in which another model writes the term.
    term_note: ClassVar[str] = ""

    preset: Literal["default", "paper"] = "default"
    """`paper` is the method as printed: its prompt, one try for each sentence, and no cap on labels or reversals."""
    mode: Literal["prompt", "guided"] | None = None
    """The default is `guided` for a local model of under 6 billion parameters, and `prompt` otherwise."""
    verify: bool = True
    """Have a verifier confirm each new label."""
    verifier: str | None = None
    """A local entailment model to verify with."""

    @model_validator(mode="after")
    def _apply_preset(self) -> Self:
        if self.preset == "paper":
            vars(self).update({key: value for key, value in _PAPER.items() if key not in self.model_fields_set})
        return self

    @property
    def shares_work(self) -> bool:
        # One process asks a server, so that the budget and the rate limits hold.
        return not self.remote

    def confirm(self, keys: Collection[str]) -> None:
        self.mark_set_by_recipe(keys)

    def plan(self, splits: Splits[Sentence]) -> EditJob:
        job = super().plan(splits)
        if (key := self.changed("to_negative", "from_negative")) and not job.schema.negative:
            raise RelcfError(
                f"--{key.replace('_', '-')} needs a negative class, and the labels have none that relcf knows. "
                "Name it as `negative` in the relation schema."
            )
        later = range(2, self.variants + 1)
        again = [replace(r, origin=replace(r.origin, variant=n)) for r in job.rejects for n in later]
        return replace(job, rejects=job.rejects + [reject for reject in again if reject.origin.split == "train"])

    def ineligible(self, sentence: Sentence, schema: Schema) -> str | None:
        reason = super().ineligible(sentence, schema)
        return None if reason == "no-other-relation" and self.to_negative else reason

    def edits_negative(self, sentence: Sentence) -> bool:
        return random.Random(f"{self.seed} from negative {sentence.tagged}").random() < self.from_negative

    def editor_for(self, job: EditJob) -> Editor:
        model = chat_model(self, job.cache)
        editor, models, verify = self._editor(job, model), {"generator": model.id}, None
        guided = isinstance(editor, GuidedEditor)
        if isinstance(editor, PromptedEditor) and self._verifies_itself(model):
            models["verifier"], verify = model.id, editor.verify
        elif self.verify:
            judge = Entailment(self.verifier, job.cache, option="`verifier` under [pspc]")
            verifier = EntailmentVerifier(job.schema, judge)
            # The guided mode's phrase fixes the label, so asking which label is likeliest only loses sound edits.
            models["verifier"], verify = judge.id, verifier.confirm
            if not guided or self.term_note:
                require_statements(job.schema)
                verify = verifier.verify
        notes = [_GUIDED if guided else "", self.term_note, "" if verify else _UNVERIFIED]
        if any(origin.split == "test" for origin in job.tasks):
            notes.append(f"{_PROBE} {_HELD_OUT}" if guided and not self.term_note else _PROBE)
        mode = "guided" if guided else "prompt"
        details: dict[str, Any] = {"mode": mode, "schema": job.schema.name, "schema_sha256": job.schema.sha256}
        propose, writers = self._with_terms(editor.propose, job)
        rounds = Rounds(job.schema, self, propose, verify, self.seed, self._label_share(guided), self.shares_work)

        def run(tasks: Tasks) -> Outcomes:
            outcomes = rounds.run(tasks)
            model.finish()
            # No reject shows a failed request for a rarer label, because its row keeps the first one.
            details.update({"unanswered_requests": len(model.failed)} if model.failed else {})
            return outcomes

        return Editor(run, models | writers, details, list(filter(None, notes)))

    def estimate(self, splits: Splits[Any]) -> Estimate:
        """Estimate what `make` would use if every edit yet to be written passed its checks. No model is called."""
        job, usage = self.plan(splits), Usage()
        with job.cache:
            model = chat_model(self, job.cache)
            if isinstance(editor := self._editor(job, model), PromptedEditor):
                dry = DryRun(editor, verifying=self._verifies_itself(model))
                Rounds(job.schema, self, dry.propose, dry.verify, self.seed, self._label_share(False)).run(job.tasks)
                usage = dry.usage
        guided = isinstance(editor, GuidedEditor)
        return Estimate(model.id.name, len(job.tasks), usage, model.meter.dollars(usage), guided)

    def resolved(self, folder: Path) -> Self:
        # A server's name for its model is never a folder.
        return super().resolved(folder).model_copy(update={"model": self.model} if self.remote else {})

    def public(self) -> dict[str, Any]:
        return {key: value for key, value in super().public().items() if key not in ServerSettings.model_fields}

    def _with_terms(self, propose: Propose, job: EditJob) -> tuple[Propose, dict[str, ModelId]]:
        """Let another model write the terms, and name it."""
        return propose, {}

    def _label_share(self, guided: bool) -> float:
        # Evening out a chat model's labels takes more requests, which a plain build has not asked to pay for.
        return self.max_label_share or (_EVEN_SHARE if guided or self.variants > 1 else 1)

    def _verifies_itself(self, model: ChatModel) -> bool:
        """A small model is no judge of its own edits. A large local one is asked only if the prompt checks sense."""
        able = not self.local or (self.revised_prompt and not _is_small(model))
        return self.verify and not self.verifier and able

    def _editor(self, job: EditJob, model: ChatModel) -> PromptedEditor | GuidedEditor:
        weights = model.pretrained
        if self.mode == "guided" and not weights:
            raise RelcfError("The guided mode needs a local model's likelihoods. Leave out `mode`, or give one.")
        if not weights or self.mode == "prompt" or not (self.mode or _is_small(model)):
            return PromptedEditor(job.schema, Prompts(job.schema, self), model)
        if key := self.changed("aspects", "examples", "decisive_scenario", "templates", "max_tokens", "revised_prompt"):
            raise RelcfError(f'`{key}` shapes the prompt, and guided mode has none. Remove it, or set mode = "prompt".')
        return GuidedEditor(job.schema, Likelihood(weights, job.cache), self.scenarios, self.recalls_scenarios)


def _is_small(model: ChatModel) -> bool:
    return bool(model.pretrained and model.pretrained.parameters < _SMALL_MODEL)


class CfCot(PspcMethod):
    name = "cf-cot"
    title = "CF-CoT, the baseline of the PSPC paper"
    recalls_scenarios = False


class PspcEditor(PspcMethod):
    name = "pspc-editor"
    title = "PSPC with a small editor"
    term_note = "PSPC chose each new relation. A small model, fine-tuned on the training rows, wrote its term."

    def _with_terms(self, propose: Propose, job: EditJob) -> tuple[Propose, dict[str, ModelId]]:
        from relcf.methods.sentences.pspc.infilling import InfillingEditor, make_lessons
        from relcf.methods.sentences.small_editor import SmallEditor

        if self.to_negative:
            raise RelcfError("The small editor learns no terms for the negative class. Leave out --to-negative.")
        small = SmallEditor(self.editor)
        lessons = make_lessons(job.train, job.schema, epochs=self.editor_epochs, seed=self.seed)
        return InfillingEditor(propose, small, lessons, job.schema, self.seed).propose, {"editor": small.id}
