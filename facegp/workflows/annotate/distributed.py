"""Several processes, GPUs and nodes, through Lightning's distributed prediction.

The leader alone plans the job, holds the folder and writes the outputs. The others are sent their shares.
"""

import logging
import os
import pickle
import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Self

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from pytorch_lightning.strategies import DDPStrategy
from torch.multiprocessing.spawn import ProcessExitedException, ProcessRaisedException
from torch.utils.data import DataLoader

from facegp.errors import InputError
from facegp.workflows.annotate.parallel import exit_with_parent

PATIENCE = timedelta(days=7)  # for the slowest process
Share = Callable[[torch.device, int], None]  # takes its process's device and rank

# On import, since that is all that a new process does before Lightning starts to talk.
warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")
for library in ("pytorch_lightning", "lightning_fabric", "torch.multiprocessing.spawn"):
    logging.getLogger(library).setLevel(logging.ERROR)


class Team:
    """As a context, it dismisses processes that are still waiting for their shares when the leader stops."""

    def __init__(self, device: torch.device, devices: int, nodes: int) -> None:
        if device.type not in ("cpu", "cuda"):
            raise InputError(f"device={device.type} cannot be shared by processes; give devices=1")
        if device.type == "cuda" and devices > (found := torch.cuda.device_count()):
            raise InputError(f"devices={devices}, but this machine has {found} GPUs; give at most that many")
        self.size, launcher = devices * nodes, _launcher(devices, nodes)
        self.is_leader = launcher is None or launcher.global_rank() == 0
        self.waiting = launcher is not None
        if nodes == 1 and sys.platform == "linux":
            os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")
        # Only messages pass between processes, and unlike NCCL, Gloo notices one that has died.
        strategy = DDPStrategy(
            cluster_environment=launcher or LightningEnvironment(),
            start_method="popen" if launcher else "spawn",
            process_group_backend="gloo",
            timeout=PATIENCE,
        )
        self.trainer = Trainer(
            accelerator=device.type,
            devices=devices,
            num_nodes=nodes,
            strategy=strategy,
            inference_mode=False,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self.waiting and kind is not KeyboardInterrupt:  # which reaches every process
            self.run([])

    def run(self, shares: Sequence[Share]) -> None:
        """Do each of the leader's shares in a process of its own."""
        self.waiting, on_interrupt = False, signal.getsignal(signal.SIGINT)
        try:
            self.trainer.predict(_Sharing(shares), return_predictions=False)
        except ProcessRaisedException as error:  # only its traceback comes back, as text
            _, is_mistake, message = str(error).rpartition(f"{InputError.__module__}.InputError: ")
            if not is_mistake:
                raise
            raise InputError(message.strip()) from None
        except ProcessExitedException as error:
            raise InputError(f"{error}, perhaps for lack of memory; the same command resumes") from None
        except SystemExit as error:
            if not isinstance(error.__context__, KeyboardInterrupt):
                raise
            signal.signal(signal.SIGINT, on_interrupt)  # Lightning exits on Ctrl-C, and ignores any other
            raise KeyboardInterrupt from None


class _Sharing(LightningModule):
    """Each process's one prediction step is its whole share, which it writes to its own journal."""

    def __init__(self, shares: Sequence[Share]) -> None:
        super().__init__()
        # As bytes, since torch would hold a file open for each tensor that it passes to a new process.
        self.shares = [pickle.dumps(share) for share in shares]

    def setup(self, stage: str) -> None:
        exit_with_parent()

    def predict_dataloader(self) -> DataLoader:
        return DataLoader(range(self.trainer.world_size), batch_size=None)  # type: ignore[arg-type]

    def predict_step(self, rank: int) -> None:
        shares, fault = self.trainer.strategy.broadcast(self.shares), ""
        try:
            if shares:
                pickle.loads(shares[rank])(torch.device(self.device), rank)
        except InputError as error:
            fault = str(error)
        faults = [""] * self.trainer.world_size
        torch.distributed.all_gather_object(faults, fault)  # which also waits for the slowest
        if self.trainer.is_global_zero and any(faults):
            raise InputError(next(filter(None, faults)))


def _launcher(devices: int, nodes: int) -> ClusterEnvironment | None:
    """What has started all the processes already, if anything has."""
    launcher: ClusterEnvironment
    try:
        if TorchElasticEnvironment.detect():
            launcher = TorchElasticEnvironment()
        elif int(os.environ.get("SLURM_STEP_NUM_TASKS", 1)) > 1:  # set by srun, and not by sbatch alone
            launcher = SLURMEnvironment(auto_requeue=False)  # its requeueing would save a checkpoint
        elif nodes > 1:
            raise InputError(f"nodes={nodes} needs a process on each; start them with srun or torchrun")
        else:
            return None
        launcher.validate_settings(devices, nodes)
    except InputError:
        raise
    except (ValueError, RuntimeError):
        raise InputError(
            f"devices={devices} nodes={nodes} does not match the processes that were started; "
            "start as many tasks on each node as devices=, on as many nodes as nodes="
        ) from None
    return launcher
