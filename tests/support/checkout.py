"""A real clone of the working tree, changes that are not yet committed included."""

import os
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def git(folder, *arguments, umask=-1):
    # Without the developer's settings, and without the variables that git gives its hooks.
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.check_output(command, cwd=folder, env=environment, umask=umask, text=True)


def source_files():
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    names = subprocess.check_output(command, cwd=CHECKOUT, text=True).split("\0")
    return [name for name in names if (CHECKOUT / name).is_file()]


def clone_with_crlf(folder, umask=-1):
    """Clones as Git for Windows does by default."""
    origin = folder / "origin"
    for name in source_files():
        (origin / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / name, origin / name)
    git(origin, "init", "--quiet")
    git(origin, "add", "--all")
    git(origin, "commit", "--quiet", "--message", "Copy the working tree")
    git(folder, "clone", "--quiet", "--config", "core.autocrlf=true", origin, "clone", umask=umask)
    return folder / "clone"
