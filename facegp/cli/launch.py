"""Running a command as a Hydra application, with a mistake shown as one line."""

import atexit
import ctypes
import gc
import io
import os
import platform
import sys
import warnings
from argparse import ArgumentError
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from facegp.errors import InputError
from facegp.io.config import (
    CONF,
    as_typed,
    check_values,
    choices_of,
    configure,
    explained,
    groups_of,
    import_extensions,
    literal,
)

MALLOC_OPTIONS = {  # each with its number for `mallopt`, and its value
    "MALLOC_TRIM_THRESHOLD_": (-1, 2**29),
    "MALLOC_TOP_PAD_": (-2, 2**26),
    "MALLOC_MMAP_MAX_": (-4, 0),
}
FILE_WRITERS = ("train", "convert")  # their output may be a file


def launch(command: str, arguments: Sequence[str]) -> None:
    # Importing torch makes a million lasting objects, and looking among them for cycles takes half a second.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    try:
        if any(argument.lstrip("+~").startswith(("-", "hydra")) for argument in arguments):
            _run_hydra(command, arguments)
        else:  # Hydra's own entry point would compose the configuration twice
            _execute(command, configure(command, arguments))
    except InputError as error:
        sys.exit(f"facegp: {error}")
    except (HydraException, OmegaConfBaseException) as error:
        sys.exit(f"facegp: {explained(error, command)}")
    except KeyboardInterrupt:
        print("facegp: stopped" + ("; the same command resumes" if command == "fit" else ""), file=sys.stderr)
        sys.exit(130)
    except RuntimeError as error:
        if not type(error).__module__.startswith("submitit"):  # which is too slow to import for its errors
            raise
        sys.exit(
            f"facegp: {str(error).strip().splitlines()[0]}; see the logs in the sweep's .submitit folder"
        )


def run(config: DictConfig) -> None:
    """One of Hydra's jobs. A launcher may call this in another process."""
    context = HydraConfig.get()
    command, is_sweep = str(context.job.config_name), context.mode == RunMode.MULTIRUN
    try:
        check_values(config, command, OmegaConf.to_container(context.overrides.task))  # type: ignore[arg-type]
        import_extensions(config)
        if is_sweep and config.get("output"):
            config.output = literal(str(_own_output(Path(config.output), command, context.job.num)))
        _execute(command, config)
    except InputError as error:
        if is_sweep:
            raise  # the other jobs go on
        sys.exit(f"facegp: {error}")


def manual(command: str) -> str:
    """The command's keys with their comments, and the choices of each group."""
    keys = (CONF / f"{command}.yaml").read_text("utf-8").split("\n\n", 1)[-1]
    choices = "".join(f"{group}: {' | '.join(choices_of(group))}\n" for group in groups_of(command))
    device = "device: auto | cpu | cuda | mps\n" if "fitter" in groups_of(command) else ""
    return f"{keys}\n{choices}{device}\n`--cfg job` prints every key, and `--multirun` sweeps."


def _execute(command: str, config: DictConfig) -> None:
    warnings.formatwarning = lambda message, *_: f"facegp: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a path need not be text that the terminal knows
    keep_freed_memory()
    try:
        getattr(import_module("facegp.cli.commands"), command)(config)
    except BrokenPipeError:
        sys.stdout = None  # whoever read it has left, as `head` does, and the results are on disk
    except OSError as error:
        raise InputError(
            f"{error.filename or 'a file'} cannot be used ({error.strerror or error}); "
            "check the path, its permissions and the free space"
        ) from None


def _run_hydra(command: str, arguments: Sequence[str]) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises its errors instead of printing them
    original, sys.argv = sys.argv, [sys.argv[0], f"--config-name={command}", *_for_hydra(command, arguments)]
    try:
        hydra.main(config_path=str(CONF), version_base="1.3")(run)()
    finally:
        sys.argv = original


def _for_hydra(command: str, arguments: Sequence[str]) -> list[str]:
    """The overrides as they were meant, and then the options, which Hydra takes only at either end."""
    parser, see_help = get_args_parser(), f"see facegp {command} --help"
    parser.exit_on_error = False
    try:
        parsed, unknown = parser.parse_known_intermixed_args(arguments)
    except ArgumentError as error:
        raise InputError(f"{error}; {see_help}") from None
    if unknown:
        raise InputError(f"there is no option {unknown[0]}; write key=value ({see_help})")
    sweep = parsed.multirun or "hydra.mode=MULTIRUN" in arguments
    options = [argument for argument in arguments if argument not in parsed.overrides]
    return [*(as_typed(override, sweep) for override in parsed.overrides), *options]


def _own_output(output: Path, command: str, job: int) -> Path:
    is_file = output.suffix and command in FILE_WRITERS
    return output.parent / str(job) / output.name if is_file else output / str(job)


def keep_freed_memory() -> None:
    """glibc hands every large tensor back to the system, and faulting it in again is slow."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        for name, (option, value) in MALLOC_OPTIONS.items():
            mallopt(option, value)
            os.environ.setdefault(name, str(value))  # for the processes that this one starts
