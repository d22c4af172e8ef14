"""A minimal Debian made by debootstrap, with none of jobmeter's dependencies, and a way into it."""
import contextlib
import fcntl
import os
import shutil
import subprocess
from pathlib import Path

from installs import need_from_apt, output
from support import ROOT, require

ORIGINAL = ROOT / ".deps" / "bare-root"
USER = 4321
HOME = "/home/user"
# For reaching apt and conda-forge as the machine itself does.
NETWORK_FILES = ["etc/hosts", "etc/resolv.conf", "etc/ssl/certs/ca-certificates.crt"]
# The mounts are made in a namespace of their own, and end with the command.
ENTER = """set -e; root=$1 user=$2 folder=$3; shift 3
mount --rbind /proc "$root/proc"; mount --rbind /dev "$root/dev"
exec unshare --root "$root" --wd "$folder" --setuid "$user" --setgid "$user" "$@"
"""


class Root:
    """A folder to use as /, which has a user without privileges."""

    def __init__(self, folder):
        require(os.geteuid() == 0, "only root can enter another root")
        self.folder = folder
        self.home = folder / HOME[1:]
        for name in "proc", "dev", "etc", "tmp", HOME[1:]:
            (folder / name).mkdir(parents=True, exist_ok=True)
        (folder / "tmp").chmod(0o1777)
        os.chown(self.home, USER, USER)
        with (folder / "etc/passwd").open("a") as users:
            users.write(f"user:x:{USER}:{USER}::{HOME}:/bin/sh\n")

    def command(self, *words, user=USER, env=None):
        settings = {"PATH": "/usr/local/bin:/usr/bin:/usr/sbin", "HOME": HOME, **(env or {})}
        return ["env", "-i", *(f"{name}={value}" for name, value in settings.items()),
                "unshare", "--mount", "sh", "-c", ENTER, "enter", str(self.folder), str(user), HOME,
                *map(str, words)]

    def attempt(self, *words, **options):
        return subprocess.run(self.command(*words, **options), stdin=subprocess.DEVNULL,
                              capture_output=True, text=True)

    def run(self, *words, **options):
        return output(*self.command(*words, **options))


def make_original():
    need_from_apt("debootstrap")
    ORIGINAL.parent.mkdir(exist_ok=True)
    with ORIGINAL.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ORIGINAL.exists():
            unfinished = ORIGINAL.with_suffix(".new")
            output("rm", "-rf", "--one-file-system", unfinished)
            output("debootstrap", "--variant=minbase", "bookworm", unfinished)
            unfinished.rename(ORIGINAL)


@contextlib.contextmanager
def bare_root(folder):
    """A copy of its own. The original is kept in .deps for the next run."""
    require(os.geteuid() == 0, "only root can run debootstrap")
    make_original()
    output("cp", "-a", ORIGINAL, folder)
    try:
        for name in NETWORK_FILES:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(Path("/", name), folder / name)
        yield Root(folder)
    finally:
        output("rm", "-rf", "--one-file-system", folder)
