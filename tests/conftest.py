import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from evidencedesk.cli import main

os.environ.setdefault("MPLBACKEND", "Agg")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real stations, questions and ratings."""
    if not os.environ.get("MLGEO_DATA"):
        pytest.skip("needs real data: set MLGEO_DATA to its folder")
    return Path(os.environ["MLGEO_DATA"]).resolve()


@pytest.fixture
def cli(capsys):
    """Run a command in this process; gives its `.code`, `.out` and `.err`."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=out, err=err)

    return run
