import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """A folder of public datasets that cannot ship with metafs; tests that need it skip without."""
    default = Path(__file__).parents[2] / "shared" / "data"
    folder = Path(os.environ.get("METAFS_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("set METAFS_TEST_DATA to run the tests on third-party data")
    return folder
