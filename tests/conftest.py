import json
import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference_data():
    """Other people's runs with published results, which the repository does not hold."""
    folder = os.environ.get("CONFCAL_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set CONFCAL_REFERENCE_DATA to the folder of reference runs")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def cases():
    """Small scoring cases where well-known tools disagree, by id."""
    text = (Path(__file__).parent / "cases.json").read_text(encoding="utf-8")
    return {case["id"]: case for case in json.loads(text)}
