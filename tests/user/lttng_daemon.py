"""A private lttng-sessiond for tests, run by an unprivileged user.

    with SessionDaemon() as daemon:
        daemon.lttng("create", "demo", f"--output={daemon.home}/trace")
        daemon.run(["./program"], env={"LD_PRELOAD": "liblttng-ust-cyg-profile.so"})

Under root LTTng would use the system's run folder, so everything then runs as `nobody`. That user
can read and write `daemon.home`, which is also the working folder, but perhaps not the clone.
"""
import os
import pwd
import signal
import subprocess
import tempfile
import time
from pathlib import Path

PATIENCE = 60  # seconds


class SessionDaemon:
    def __init__(self):
        self._folder = tempfile.TemporaryDirectory(prefix="unspool-lttng-")
        self.home = Path(self._folder.name).resolve()
        self._identity = {}
        if os.geteuid() == 0:
            user = pwd.getpwnam("nobody")
            os.chown(self.home, user.pw_uid, user.pw_gid)
            self._identity = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []}
        self._process = None

    def __enter__(self):
        log = self.home / "sessiond.log"
        with open(log, "w") as output:
            self._process = self.start(["lttng-sessiond", "--no-kernel"], stdout=output,
                                       stderr=output, start_new_session=True)
        deadline = time.monotonic() + PATIENCE
        while self.lttng("list", check=False).returncode != 0:
            if self._process.poll() is not None or time.monotonic() > deadline:
                message = log.read_text()
                self.__exit__()
                raise RuntimeError(f"lttng-sessiond did not start:\n{message}")
            time.sleep(0.02)
        return self

    def __exit__(self, *_):
        self._process.terminate()
        try:
            self._process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
        self._folder.cleanup()

    def _options(self, env, options):
        environment = {
            "PATH": os.environ["PATH"], "HOME": str(self.home), "LTTNG_HOME": str(self.home),
            # Programs wait until the daemon has told them what to trace, however busy the machine.
            "LTTNG_UST_REGISTER_TIMEOUT": str(PATIENCE * 1000), **(env or {}),
        }
        return {"env": environment, "cwd": self.home, "stdin": subprocess.DEVNULL,
                **self._identity, **options}

    def start(self, command, env=None, **options):
        """Starts a command as the daemon's user, and gives the Popen."""
        return subprocess.Popen([*map(str, command)], **self._options(env, options))

    def run(self, command, env=None, check=True, **options):
        """Runs a command as the daemon's user, and gives the CompletedProcess."""
        result = subprocess.run([*map(str, command)], capture_output=True, text=True,
                                timeout=PATIENCE, **self._options(env, options))
        if check and result.returncode != 0:
            raise RuntimeError(f"{command} gave {result.returncode}:\n{result.stderr}")
        return result

    def lttng(self, *arguments, **options):
        return self.run(["lttng", "--no-sessiond", *arguments], **options)
