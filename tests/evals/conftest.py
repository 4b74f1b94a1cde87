import pytest

from evidencedesk import evals
from evidencedesk.tools import default_registry


@pytest.fixture(scope="session")
def dataset():
    return evals.load_dataset(evals.KIT / "data" / "eval_manifest.json")


@pytest.fixture(scope="session")
def baseline():
    return evals.load_results(evals.KIT / "data" / "baseline_v1.json")


@pytest.fixture(scope="session")
def run(dataset):
    """Runs the suite, by default with the scripted replies."""

    def run_suite(min_score=0.3, min_margin=0.05, client=None):
        corpus = evals.KIT / "corpus"
        retriever = evals.build_retriever(corpus, min_score=min_score)
        client = client or evals.scripted_model()
        return evals.run_suite(dataset, retriever, client, default_registry(corpus), 3, min_margin)

    return run_suite
