"""Plug-in optimizers that misbehave on cue."""

import os
import signal
import time
from pathlib import Path

from metafs_cli import Optimizer


class Faulty(Optimizer):
    """Random subsets. While files named after a fault lie in `cues`, each causes it once."""

    cues: str

    def _cued(self, fault):
        for cue in Path(self.cues).glob(f"{fault}*"):
            try:
                cue.rename(cue.with_name(f"done-{cue.name}"))
            except FileNotFoundError:
                continue
            return True
        return False

    def search(self, context):
        print("a plug-in's chatter")
        if self._cued("crash"):
            os.kill(os.getpid(), signal.SIGKILL)
        if self._cued("hang"):
            time.sleep(60)
        if self._cued("raise"):
            raise ArithmeticError("on cue")
        while True:
            yield context.rng.random(context.n_features)


class Lethal(Optimizer):
    def search(self, context):
        os.kill(os.getpid(), signal.SIGKILL)
        yield
