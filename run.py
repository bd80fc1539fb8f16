"""Set ControlBank up in .venv if need be, then run it.

python3 run.py             open the app
python3 run.py test        run the tests; further arguments go to pytest
python3 run.py COMMAND...  any `controlbank` command
"""

from __future__ import annotations

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def install(requirements: Path) -> None:
    """Install the locked versions, unless exactly these are in place."""
    if not any(PYTHON.parent.glob("pip*")):
        if not (3, 11) <= sys.version_info[:2] <= (3, 13):
            sys.exit(f"ControlBank needs Python 3.11 to 3.13, and this is {sys.version.split()[0]}.")
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    installed = ENVIRONMENT / requirements.name
    if not installed.exists() or installed.read_bytes() != requirements.read_bytes():
        print("Installing ControlBank's libraries. This happens once, and takes a minute or two.", flush=True)
        if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "-r", requirements], cwd=ROOT):  # noqa: S603
            sys.exit("The installation failed. Fix the cause above, then run this again.")
        installed.write_bytes(requirements.read_bytes())


def main(arguments: list[str]) -> int:
    testing = arguments[:1] == ["test"]
    install(ROOT / ("requirements-dev.txt" if testing else "requirements.txt"))
    command = ["pytest", *arguments[1:]] if testing else ["controlbank", *(arguments or ["app"])]
    command = [str(PYTHON), "-P", "-m", *command]
    if testing:
        os.chdir(ROOT)
    if os.name == "posix":  # Become the command, so that stopping this process stops it.
        os.execv(PYTHON, command)  # noqa: S606
    return subprocess.call(command)  # noqa: S603


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
