import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def astronaut():
    """NASA's public-domain portrait of Eileen Collins, 512x512 RGB, read-only."""
    from skimage import data

    image = data.astronaut()
    image.flags.writeable = False
    return image


@pytest.fixture(scope="session")
def real_data():
    """The directory of real faces and clips that docs/accuracy.md describes."""
    directory = os.environ.get("LIPE_DATA")
    if not directory or not Path(directory).is_dir():
        pytest.skip("LIPE_DATA does not name a directory of real faces")
    return Path(directory)
