"""Install the released commit, or this clone, into an environment of its own."""

import os
import shutil
import subprocess
import sysconfig
import tomllib
import venv
from pathlib import Path

from node.local.client import is_stopped
from tests.release.agents import mcp_session
from tests.support.machines import need

CLONE = Path(__file__).parents[2]
RELEASED_COMMIT = "6a401ef3c3904bbd98c1dd858e35b763b87e262c"
RELEASED_VERSION = "0.1.0"


def export_release(folder):
    """Write the released commit's files into the folder."""
    environment = {"HOME": str(folder), "PATH": os.environ["PATH"]}
    git = ["git", "-c", f"safe.directory={CLONE}", "-C", CLONE]
    archive = subprocess.run([*git, "archive", RELEASED_COMMIT], env=environment, capture_output=True)
    need(archive.returncode == 0, f"the commit {RELEASED_COMMIT}. Run `git fetch --unshallow`. {archive.stderr!r}")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)


def install(source, folder):
    """Replace the environment in the folder, as `scripts/install` does, and return the folder of its programs.

    Libraries are borrowed from the tests' environment, which saves a download. This clone's code is not: Python
    does not read the `.pth` files in a folder that a `.pth` file names, and only such a file leads to the clone.
    """
    venv.create(folder, clear=True, symlinks=True)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    settings = tomllib.loads((source / "pyproject.toml").read_text())
    for package in settings["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]:
        shutil.copytree(source / package, site / package)
    for name, entry_point in settings["project"]["scripts"].items():
        module, _, function = entry_point.partition(":")
        program = folder / "bin" / name
        program.write_text(f"#!{folder}/bin/python\nfrom {module} import {function}\nraise SystemExit({function}())\n")
        program.chmod(0o755)
    return folder / "bin"


def replace_with_this_clone(machine):
    """Replace the machine's release. A running node first gets to import all of its code, as a user's long has.

    The released node imports its MCP server a second after it starts, and crashes if the files have gone by then.
    """
    if not is_stopped(str(machine.state)):
        with mcp_session(machine, "brain-net-probe") as session:  # A client of this name does not count as an agent.
            session.exchange({"jsonrpc": "2.0", "id": "late", "method": "resources/list"})  # No shim answers this.
    install(CLONE, machine.programs.parent)
