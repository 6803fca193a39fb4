"""Running a command as a Hydra application, with a mistake shown as one line."""

import atexit
import ctypes
import gc
import os
import platform
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig
from omegaconf.errors import OmegaConfBaseException

from facegp.errors import InputError
from facegp.io.config import CONF, as_typed, explained

MALLOC_OPTIONS = {-1: 2**29, -2: 2**26, -3: 2**25}  # M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD


def launch(command: str, overrides: Sequence[str]) -> None:
    # Importing torch makes a million lasting objects, and looking among them for cycles takes half a second.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    sweep = bool({"-m", "--multirun"} & set(overrides))
    typed = [as_typed(override, sweep) for override in overrides]
    original, sys.argv = sys.argv, [sys.argv[0], f"--config-name={command}", *typed]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises its errors instead of printing them
    try:
        hydra.main(config_path=str(CONF), version_base="1.3")(run)()
    except InputError as error:
        sys.exit(f"facegp: {error}")
    except (HydraException, OmegaConfBaseException) as error:
        sys.exit(f"facegp: {explained(error, command)}")
    except KeyboardInterrupt:
        print("facegp: stopped" + ("; the same command resumes" if command == "fit" else ""), file=sys.stderr)
        sys.exit(130)
    finally:
        sys.argv = original


def run(config: DictConfig) -> None:
    """One job. A launcher may call this in another process."""
    context = HydraConfig.get()
    if context.mode == RunMode.MULTIRUN and config.output is not None:
        config.output = _own_output(Path(config.output), context.job.num).replace("${", r"\${")
    warnings.formatwarning = lambda message, *_: f"facegp: {message}\n"
    _keep_freed_memory()
    try:
        getattr(import_module("facegp.cli.commands"), str(context.job.config_name))(config)
    except InputError as error:
        if context.mode == RunMode.MULTIRUN:
            raise  # the other jobs go on
        sys.exit(f"facegp: {error}")


def manual(command: str) -> str:
    """The command's keys with their comments, and the choices of each group."""
    keys = (CONF / f"{command}.yaml").read_text("utf-8").split("\n\n", 1)[-1]
    groups = sorted(path for path in CONF.iterdir() if path.is_dir())
    choices = [
        f"  {group.name}={'|'.join(sorted(file.stem for file in group.glob('*.yaml')))}" for group in groups
    ]
    return f"{keys}\nGroups, where they apply:\n" + "\n".join(choices) + "\n\n`--cfg job` prints every key."


def _own_output(output: Path, job: int) -> str:
    is_file = output.suffix == ".safetensors"
    return str(output.parent / str(job) / output.name if is_file else output / str(job))


def _keep_freed_memory() -> None:
    """glibc hands every large tensor back to the system, and faulting it in again is slow."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        for option, value in MALLOC_OPTIONS.items():
            mallopt(option, value)
