"""The whole of `facegp fit`."""

from collections import Counter
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from omegaconf import DictConfig, OmegaConf

from facegp.annotator import Annotator
from facegp.enrolment.modeller import Modeller
from facegp.enrolment.references import Reference
from facegp.errors import InputError, attempt, insist, where_sound
from facegp.io.journal import Shard
from facegp.io.labels import find_written_format, header
from facegp.io.markups import load_markup
from facegp.io.recipes import targets
from facegp.io.saved import load_model
from facegp.models.person import PersonModel
from facegp.workflows.annotate.folder import STATE, Folder
from facegp.workflows.annotate.outputs import Results, write_outputs
from facegp.workflows.annotate.people import label_the_unlabelled, read_reference
from facegp.workflows.annotate.plan import Person, Plan, make_plan, seal
from facegp.workflows.annotate.tasks import Task, deal, unfinished
from facegp.workflows.annotate.work import Crew
from facegp.workflows.assembly import (
    choose_device,
    chosen_recipe,
    make_fitter,
    make_modeller,
    make_prior,
    on_device,
)

if TYPE_CHECKING:
    from facegp.workflows.annotate.distributed import Team

FORK_SAFE = ("facegp.", "gpytorch.", "torch.")


def annotate(config: DictConfig) -> Counter[str]:
    """Run or resume the job that the `fit` configuration describes. Returns the count of each status.

    Where a launcher starts several processes, all but the first return no counts.
    """
    device = choose_device(config.device)
    if config.devices * config.nodes == 1:
        return Job(config, device).lead()
    from facegp.workflows.annotate.distributed import Team  # Lightning is slow to import

    with Team(device, config.devices, config.nodes) as team:
        return Job(config, device).lead(team) if team.is_leader else Counter()


class Job:
    """The pipeline of one process."""

    def __init__(self, config: DictConfig, device: torch.device) -> None:
        if not config.output:
            raise InputError("there is nowhere to write; give output=DIR")
        self.config, self.device, self.output = config, device, Path(config.output).expanduser()
        for key in ("export", "columns"):  # one name, or a list
            names = [config[key]] if isinstance(config[key], str) else config[key] or []
            config[key] = list(dict.fromkeys(map(str, names)))
        for name in config.export:
            find_written_format(name)
        header(0, config.columns)
        self.extras = tuple(dict.fromkeys([*config.columns, *(["z"] if config.meshes else [])]))
        self.markup = load_markup(config.markup) if config.markup else None
        self.fitter = make_fitter(config, device)
        # Somebody else's class may hold threads of its own, and would wait for them in a fork for ever.
        may_fork = all(name.startswith(FORK_SAFE) for name in targets(OmegaConf.to_container(config)))
        self.crew = Crew(
            self.models,
            self.fitter,
            self.extras,
            device,
            config.workers,
            config.batch_size,
            config.devices,
            may_fork,
        )

    @cached_property
    def modeller(self) -> Modeller:
        return make_modeller(self.config, make_prior(self.config, self.device))

    def lead(self, team: "Team | None" = None) -> Counter[str]:
        plan = make_plan(self.config, self.output)
        seal(plan)
        self.check(plan)
        folder = Folder(self.output)
        with folder.claimed(self.config, plan):
            plan = self.with_references(plan)
            folder.remove_outdated(self.config, plan)
            tasks = unfinished(plan, folder.state, self.crew.stills_each)
            if team is None:
                self.work(tasks)
            elif tasks:
                shares = deal(self.crew.lots(tasks, team.size), team.size)
                team.run([partial(_work_apart, self.config, share) for share in shares])
            results = Results(plan, folder.state, self.extras, self.config.smooth)
            return write_outputs(results, folder, self.config, self.markup, self.annotator)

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

    def models(self, people: list[Person]) -> list[PersonModel | InputError]:
        """Each person's model on this job's device, or why they have none."""
        if saved := people[0].model:  # which only a job of one person has
            models = [attempt(load_model, saved, chosen_recipe(self.config))]
        else:
            read = [attempt(self._references, person) for person in people]
            models = where_sound(self.modeller.many, read)
        return [model if isinstance(model, InputError) else on_device(model, self.device) for model in models]

    def annotator(self, person: Person) -> Annotator:
        return Annotator(insist(self.models([person])[0]), self.fitter, self.config.batch_size)

    def work(self, tasks: list[Task], rank: int = 0) -> None:
        self.crew.work(tasks, Shard(self.output / STATE, rank), quiet=rank > 0)

    def _references(self, person: Person) -> list[Reference]:
        return [read_reference(face, self.markup) for face in person.references]


def _work_apart(config: DictConfig, tasks: list[Task], device: torch.device, rank: int) -> None:
    if not tasks:
        return
    job = Job(config, device)
    if config.model is None:
        _ = job.modeller  # once, before the workers ask for it
    job.work(tasks, rank)
