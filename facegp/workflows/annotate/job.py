"""The whole of `facegp fit`."""

from collections import Counter
from functools import cached_property, partial
from pathlib import Path

import torch
from omegaconf import DictConfig

from facegp.annotator import Annotator
from facegp.enrolment.modeller import Modeller
from facegp.errors import InputError
from facegp.io.config import path_of
from facegp.io.labels import find_written_format, header
from facegp.io.markups import load_markup
from facegp.io.saved import BUNDLED_PRIOR, load_model
from facegp.workflows.annotate.folder import STATE, Folder
from facegp.workflows.annotate.outputs import Results, write_outputs
from facegp.workflows.annotate.people import label_the_unlabelled, read_reference
from facegp.workflows.annotate.plan import Person, Plan, file_digest, make_plan, seal
from facegp.workflows.annotate.work import Crew
from facegp.workflows.assembly import choose_device, chosen_recipe, make_fitter, make_modeller, make_prior


def annotate(config: DictConfig) -> Counter[str]:
    """Run or resume the job that the `fit` configuration describes. Returns the count of each status."""
    job = Job(config, choose_device(config.device))
    plan = make_plan(config, job.output)
    seal(plan)
    trainer = None
    if config.devices * config.nodes > 1:
        from facegp.workflows.annotate.distributed import Sharing, make_trainer  # Lightning is slow to import

        trainer = make_trainer(job.device, config.devices, config.nodes)
        sharing = Sharing(partial(_work_apart, config))
        if not trainer.is_global_zero:
            trainer.predict(sharing, return_predictions=False)
            return Counter()

    folder, prior_hash = Folder(job.output), file_digest(path_of(config.prior) or BUNDLED_PRIOR)
    job.check(plan)
    with folder.claimed(config, prior_hash, plan.identity()):
        plan = job.with_references(plan)
        if trainer is None:
            job.work(plan)
        else:
            trainer.predict(sharing, return_predictions=False)
        results = Results(plan, folder.state, job.extras, config.smooth)
        return write_outputs(results, folder, config, job.markup, job.annotator)


class Job:
    """The pipeline of one process."""

    def __init__(self, config: DictConfig, device: torch.device) -> None:
        if config.output is None:
            raise InputError("there is nowhere to write; give output=DIR")
        self.config, self.device, self.output = config, device, Path(config.output).expanduser()
        for key in ("workers", "batch_size", "devices", "nodes"):
            if config[key] is not None and not (isinstance(config[key], int) and config[key] > 0):
                raise InputError(f"{key}={config[key]} is not a count; give a whole number from 1")
        for key in ("export", "columns"):  # one name, or a list
            config[key] = [config[key]] if isinstance(config[key], str) else config[key] or []
        for name in config.export:
            find_written_format(name)
        header(0, config.columns)
        self.extras = tuple(dict.fromkeys([*config.columns, *(["z"] if config.meshes else [])]))
        self.markup = load_markup(config.markup) if config.markup else None
        self.fitter = make_fitter(config, device)

    @cached_property
    def modeller(self) -> Modeller:
        return make_modeller(self.config, make_prior(self.config, self.device))

    def check(self, plan: Plan) -> None:
        """Meet the mistakes that would spoil every row, before the output folder is touched."""
        if all(person.fault for person in plan.people):
            raise InputError(plan.people[0].fault)
        if plan.people[0].model is None:
            _ = self.modeller.prior.typical

    def with_references(self, plan: Plan) -> Plan:
        if not any(person.unlabelled for person in plan.people):
            return plan
        with torch.inference_mode():
            return label_the_unlabelled(plan, self.output / "references", self.modeller, self.markup)

    def annotator(self, person: Person) -> Annotator:
        if person.model is not None:
            model = load_model(person.model, chosen_recipe(self.config)).to(self.device)
        else:
            model = self.modeller([read_reference(face, self.markup) for face in person.references])
        return Annotator(model, self.fitter, self.config.batch_size)

    def work(self, plan: Plan, rank: int = 0, processes: int = 1) -> None:
        workers, batch_size = self.config.workers, self.config.batch_size
        Crew(self.annotator, self.extras, self.device, workers, batch_size, rank, processes).work(
            plan, self.output / STATE
        )


def _work_apart(config: DictConfig, device: torch.device, rank: int, processes: int) -> None:
    """One process's share. The first process has claimed the folder and labelled any references by now."""
    with torch.inference_mode(False):
        job = Job(config, device)
        plan = make_plan(config, job.output)
        seal(plan)
        job.check(plan)
        job.work(job.with_references(plan), rank, processes)
