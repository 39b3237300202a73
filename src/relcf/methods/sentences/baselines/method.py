"""The base of the baselines, and those that give a sentence a new label: MiCE, AutoCAD, CoCo and a random control."""

from pathlib import Path
from typing import ClassVar

from pydantic import Field

from relcf.errors import RelcfError
from relcf.methods.sentences.baselines.words import sentence_rng
from relcf.methods.sentences.edit import Editor, Failure, Proposal, Proposals, Tasks
from relcf.methods.sentences.method import INDEPENDENT, MADE_UP, EditJob, SentenceMethod
from relcf.methods.sentences.schema import Schema
from relcf.methods.sentences.slots import find_slot
from relcf.records import Sentence


class Baseline(SentenceMethod):
    """A method that PSPC is compared with. Its settings are under `[baselines]`."""

    credit = f"That paper describes the baselines and cites their sources. {INDEPENDENT}"
    needs_schema = False
    model_settings = ("editor", "classifier", "masked_model", "translator", "parser")

    share: float = Field(default=0.3, gt=0, le=1)
    """The share of context words that `synonym` and `mlm` replace."""
    wordnet: Path | None = Field(default=None, exclude=True)
    """WordNet's folder. The default is where apt or NLTK put it."""
    masked_model: str = "google-bert/bert-base-uncased"
    """The masked language model of `mlm`."""
    translator: str = "google/flan-t5-base"
    """The model of `back-translation`."""
    pivot: str = "German"
    """The language that it translates through."""
    classifier: str = "sentence-transformers/all-MiniLM-L6-v2"
    """The encoder of the classifier that `mice`, `autocad` and `coco` train."""
    parser: str = "en_core_web_sm"
    """The spaCy pipeline of `coco`."""

    @classmethod
    def table_of(cls, setting: str) -> str:
        return "pspc" if setting in SentenceMethod.model_fields else "baselines"

    def _require_train(self, job: EditJob) -> None:
        if not job.train:
            raise RelcfError(f"--method {self.name} learns from the train split, and there is none. Give --train.")


class Mice(Baseline):
    name = "mice"
    title = "MiCE, a baseline of the PSPC paper"
    unlikelihood: ClassVar[bool] = False

    def editor_for(self, job: EditJob) -> Editor:
        from relcf.methods.sentences.baselines.contrastive import ContrastiveEditor, SalienceClassifier
        from relcf.methods.sentences.small_editor import SmallEditor

        self._require_train(job)
        small, judge = SmallEditor(self.editor), SalienceClassifier(self.classifier, job.train, seed=self.seed)
        editor = ContrastiveEditor(
            job.schema, judge, small, job.train, self.editor_epochs, self.seed, self.unlikelihood
        )
        note = "A classifier that learnt from the training rows chose and checked the new labels. Nothing else did."
        return Editor(editor.propose, {"editor": small.id, "classifier": judge.id}, notes=[note])


class AutoCad(Mice):
    name = "autocad"
    title = "AutoCAD, a baseline of the PSPC paper"
    unlikelihood = True


class Coco(Baseline):
    name = "coco"
    title = "CoCo, a baseline of the PSPC paper"

    def editor_for(self, job: EditJob) -> Editor:
        from relcf.methods.sentences.baselines.coco import PathEditor, load_parser
        from relcf.methods.sentences.baselines.contrastive import SalienceClassifier

        self._require_train(job)
        parse, parser = load_parser(self.parser)
        judge = SalienceClassifier(self.classifier, job.train, seed=self.seed)
        editor = PathEditor(job.schema, parse, judge.probabilities, job.train)
        notes = [
            "A syntactic parser stood in for CoCo's semantic one, and the entities' modifiers were left as they were.",
            "A classifier that learnt from the training rows checked the new labels. Nothing else did.",
        ]
        return Editor(editor.propose, {"parser": parser, "classifier": judge.id}, notes=notes)


class RandomPhrase(Baseline):
    """The control: a random other relation, in one of its schema phrases. No model judges whether it makes sense."""

    name = "random-phrase"
    title = "a random choice of relation and phrase, a control for PSPC"
    limits = (MADE_UP, "Their labels are drawn at random. No person checked them, unless the card reports a review.")
    credit = f"That paper gives PSPC, and this control is relcf's own. {INDEPENDENT}"
    needs_schema = True

    def editor_for(self, job: EditJob) -> Editor:
        def propose(tasks: Tasks) -> Proposals:
            return {origin: self._edit(tasks[origin], job.schema, origin.split == "test") for origin in tasks}

        note = "This is a control for experiments. The new relations are random, so most rows make no sense."
        return Editor(propose, notes=[note])

    def _edit(self, sentence: Sentence, schema: Schema, held_out: bool) -> Proposal | Failure:
        if isinstance(slot := find_slot(sentence), Failure):
            return slot
        if slot.article:  # Only a model can tell whether "the tree roots" survives being taken apart.
            return Failure("no-causal-term", "the entities form a compound or a possessive")
        form, options = slot.likeliest_form(), {}
        for label in schema.options(sentence):
            scenarios = (label.relation, *label.relation.scenarios)
            phrases = {p for scenario in scenarios for p in label.phrases(scenario, sentence, held_out=held_out)}
            wordings = sorted(filter(None, {slot.parts(phrase, form) for phrase in phrases}))
            if wordings and label.name != sentence.relation:
                options[label.name] = wordings
        if not options:
            return Failure("no-scenario", f"the schema {schema.name!r} has no phrase for another relation")
        rng = sentence_rng(sentence, self.seed)
        relation = rng.choice(list(options))
        reasoning = f"Drawn from {len(options)} relations and {len(options[relation])} phrases."
        return Proposal(slot.fill(*rng.choice(options[relation])), relation, slot.term, reasoning)
