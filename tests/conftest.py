import os

import pytest
from hypothesis import HealthCheck, settings

from annotations.store.project import Project
from tests.tiny_models import make_tiny_model

settings.register_profile(
    "quick",
    max_examples=60,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")
# Tiny models gain nothing from more threads, and crawl when the cores are busy.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture
def project(tmp_path):
    return Project.open(tmp_path / "project", create=True)


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return make_tiny_model(tmp_path_factory.mktemp("models") / "tiny-bert")
