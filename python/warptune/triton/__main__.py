"""Runs a Python program with all of its Triton kernels adopted."""

import argparse
import dataclasses
import json
import os
import runpy
import sys
from pathlib import Path
from typing import get_args

from .._errors import Error
from .._options import OnMiss
from . import bundle, install, status, table


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m warptune.triton", description=__doc__, allow_abbrev=False
    )
    parser.add_argument("--bundle", metavar="FILE", help="launch this bundle's binaries, and compile nothing")
    parser.add_argument("--table", metavar="FILE", help="prefer this table's winners")
    parser.add_argument("--on-miss", choices=get_args(OnMiss), help="for a key with no winner")
    parser.add_argument("--save-bundle", metavar="FILE", help="at the end, export all that was launched")
    parser.add_argument("--save-table", metavar="FILE", help="at the end, save the winners")
    parser.add_argument(
        "--save-status", metavar="FILE", help="at the end, list as JSON what was adopted, or why not"
    )
    parser.add_argument("-m", dest="is_module", action="store_true", help="the program is a module's name")
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="program [arguments]")
    return parser


def _run(program: str, is_module: bool) -> None:
    if is_module:
        runpy.run_module(program, run_name="__main__", alter_sys=True)
    else:
        sys.path[0] = os.path.dirname(os.path.realpath(program))
        runpy.run_path(program, run_name="__main__")


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if not options.command or not (options.is_module or os.path.exists(options.command[0])):
        parser.error(
            f"there is no program {options.command[0]}" if options.command else "a program is needed"
        )
    # The program may change the working directory.
    saved = {
        name: Path(path).absolute()
        for name, path in vars(options).items()
        if name.startswith("save_") and path
    }
    try:
        install(on_miss=options.on_miss, table=options.table, bundle=options.bundle)
    except Error as error:
        parser.error(str(error))
    sys.argv = options.command
    try:
        _run(options.command[0], options.is_module)
    except SystemExit as end:
        if end.code:
            raise
    finally:
        if "save_status" in saved:
            saved["save_status"].write_text(
                json.dumps([dataclasses.asdict(each) for each in status()], indent=2) + "\n"
            )
    try:
        if "save_table" in saved:
            table().save(saved["save_table"])
        if "save_bundle" in saved:
            bundle().save(saved["save_bundle"])
    except Error as error:
        sys.exit(f"warptune: {error}")


if __name__ == "__main__":
    main()
