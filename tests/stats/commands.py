"""Running `metafs` within the test's process."""

import json
from typing import NamedTuple

import pytest

from metafs_cli.cli import console
from metafs_cli.cli.main import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def prose(self):
        """Standard output without its line breaks."""
        return " ".join(self.out.split())

    def json(self):
        return json.loads(self.out, parse_constant=pytest.fail)


def metafs(capsys, *arguments):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stopped:
        patch.setattr("sys.argv", ["metafs", *map(str, arguments)])
        patch.setattr(console.results, "_width", 80)
        main()
    return Outcome(stopped.value.code, *capsys.readouterr())
