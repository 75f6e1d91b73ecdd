"""Jupyter kernels for ``kaflib reproduce``: from this interpreter, and quick to start.

Each notebook gets a new process. On Linux that is a fork of one that has done the imports and
nothing else, which saves three seconds a notebook.
"""

import json
import multiprocessing
import os
import sys
from pathlib import Path
from typing import Any

from ipykernel.kernelapp import launch_new_instance
from ipykernel.kernelspec import get_kernel_dict
from jupyter_client.manager import AsyncKernelManager
from jupyter_client.provisioning.local_provisioner import LocalProvisioner

NAME = "python3"
_IMPORTS = [__name__, "ipykernel.debugger", "kaflib.book.report", "kaflib.book.plots", "sympy"]


def use_this_interpreter(folder: Path) -> None:
    """Put our kernel ahead of the user's own, here and in any notebook that runs another."""
    spec = folder / "kernels" / NAME / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps(get_kernel_dict()), encoding="utf-8")
    others = os.environ.get("JUPYTER_PATH")
    os.environ["JUPYTER_PATH"] = f"{folder}{os.pathsep}{others}" if others else str(folder)
    os.environ["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"  # as a kernel sets it
    os.environ["PYDEVD_DISABLE_FILE_VALIDATION"] = "1"  # or its debugger warns on import
    multiprocessing.set_forkserver_preload(_IMPORTS)


def _serve(connection_file: str) -> None:
    os.setsid()  # so that Ctrl-C reaches only the command, and a kernel's workers end with it
    multiprocessing.set_start_method(None, force=True)
    launch_new_instance(["-f", connection_file], parent_handle=os.getppid())


class _Fork:
    """As much of ``subprocess.Popen`` as Jupyter needs."""

    stdin = stdout = stderr = None

    def __init__(self, connection_file: str) -> None:
        context = multiprocessing.get_context("forkserver")
        self.process = context.Process(target=_serve, args=[connection_file])
        self.process.start()

    def poll(self) -> int | None:
        return self.process.exitcode

    wait = poll  # Jupyter calls it only once the process has ended

    def send_signal(self, number: int) -> None:
        if self.process.pid and self.process.is_alive():
            os.kill(self.process.pid, number)

    def kill(self) -> None:
        self.process.kill()


class _Provisioner(LocalProvisioner):
    async def launch_kernel(self, cmd: list[str], **options: Any) -> Any:
        fork: Any = _Fork(cmd[cmd.index("-f") + 1])
        self.process, self.pid, self.pgid = fork, fork.process.pid, fork.process.pid
        return self.connection_info


class Manager(AsyncKernelManager):
    def __init__(self, **options: Any) -> None:
        super().__init__(transport_encryption="auto", **options)
        if sys.platform == "linux":  # elsewhere a fork is unsafe, or impossible
            self.provisioner = _Provisioner(kernel_spec=self.kernel_spec, parent=self)
