"""Several processes, GPUs and nodes, through Lightning's distributed prediction."""

import logging
import warnings
from collections.abc import Callable
from datetime import timedelta

import torch
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.strategies import DDPStrategy
from torch.utils.data import DataLoader

PATIENCE = timedelta(days=7)  # for the slowest process


class Sharing(LightningModule):
    """Each process's one prediction step is its whole share, which it writes to its own journal."""

    def __init__(self, work: Callable[[torch.device, int, int], None]) -> None:
        super().__init__()
        self.work = work

    def predict_dataloader(self) -> DataLoader:
        return DataLoader(range(self.trainer.world_size), batch_size=None)  # type: ignore[arg-type]

    def predict_step(self, share: int) -> None:
        self.work(torch.device(self.device), share, self.trainer.world_size)

    def on_predict_end(self) -> None:
        self.trainer.strategy.barrier()


def make_trainer(device: torch.device, devices: int, nodes: int) -> Trainer:
    """Starts its own processes, unless Slurm or torchrun has."""
    logging.getLogger("pytorch_lightning").setLevel(logging.WARNING)
    warnings.filterwarnings("ignore", module="pytorch_lightning|lightning_fabric")

    def trainer(strategy: DDPStrategy) -> Trainer:
        quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
        return Trainer(accelerator=device.type, devices=devices, num_nodes=nodes, strategy=strategy, **quiet)  # type: ignore[arg-type]

    launched = trainer(strategy := DDPStrategy(timeout=PATIENCE))
    if strategy.cluster_environment is not None and strategy.cluster_environment.creates_processes_externally:
        return launched
    return trainer(DDPStrategy(start_method="spawn", timeout=PATIENCE))
