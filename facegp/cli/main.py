"""The `facegp` command. It imports nothing slow until a command runs."""

import sys
from collections.abc import Sequence

import facegp

COMMANDS = {
    "demo": "facegp demo [output=DIR]",
    "fit": "facegp fit reference=me.jpg [landmarks=me.pts] input=PATH output=DIR\n"
    "  facegp fit manifest=people.csv output=DIR",
    "train": "facegp train manifest=labelled.csv markup=NAME output=prior.safetensors",
    "synth": "facegp synth reference=me.jpg output=DIR",
    "eval": "facegp eval predicted=DIR truth=labelled.csv output=DIR",
    "convert": "facegp convert input=FILE output=FILE [format=NAME]",
    "audit": "facegp audit manifest=labelled.csv output=DIR",
    "experiment": "facegp experiment experiment=NAME data=imm data.root=DIR output=DIR",
}


def main(arguments: Sequence[str] | None = None) -> None:
    command, *overrides = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if command in ("-h", "--help", "help"):
        usage = "\n  ".join(COMMANDS.values())
        print(f"{facegp.__doc__}\n\n  {usage}\n\n`facegp COMMAND --help` lists a command's keys.")
    elif command == "--version":
        print(f"facegp {facegp.__version__}")
    elif command not in COMMANDS:
        sys.exit(f"facegp: there is no command {command}; choose from {', '.join(COMMANDS)}")
    else:
        from facegp.cli.launch import launch, manual

        if {"-h", "--help"} & set(overrides):
            print(f"  {COMMANDS[command]}\n\n{manual(command)}")
        else:
            launch(command, overrides)
