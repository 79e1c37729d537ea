"""The releases' pickles and saved classifiers open whole, and can be pickled again."""

import gzip
import pickle

import pytest

from mistakebound import KernelPerceptron
from mistakebound.theory.svm import KernelSVM
from tests.released import recorded
from tests.released.recorded import FIXTURES, ask, assert_holds, assert_report, assert_went_on, teach

pytestmark = [
    pytest.mark.parametrize("pickled_again", [False, True]),
    pytest.mark.usefixtures("named_as_released"),
]


def fixture(name, pickled_again):
    model = pickle.loads(gzip.decompress((FIXTURES / f"{name}.pickle.gz").read_bytes()))
    return pickle.loads(pickle.dumps(model)) if pickled_again else model, recorded.load(name)


@pytest.mark.parametrize("name", recorded.names_in("perceptrons"))
def test_a_perceptron_opens_with_its_report_and_its_predictions(name, pickled_again):
    model, then = fixture(name, pickled_again)
    assert isinstance(model, KernelPerceptron)
    assert_holds([ask(model, record) for record in then["probes"]], then["probed"])
    assert_report(model.report(), then["report"])
    clone = model.clone()
    assert_holds({key: getattr(clone, key) for key in then["arguments"]}, then["arguments"])


@pytest.mark.parametrize("name", recorded.names_in("perceptrons"))
def test_a_perceptron_goes_on(name, pickled_again):
    model, then = fixture(name, pickled_again)
    assert_went_on(teach(model, then["further"]), model.report(), then["went_on"])


@pytest.mark.parametrize("name", recorded.names_in("perceptrons", ".snapshot"))
def test_a_saved_perceptron_loads_with_its_own_labels_and_goes_on(name, pickled_again):
    model, then = KernelPerceptron.load(FIXTURES / f"{name}.snapshot"), recorded.load(name)
    if pickled_again:
        model = pickle.loads(pickle.dumps(model))
    assert_holds([ask(model, record) for record in then["probes"]], then["probed"])
    assert_report(model.report(), then["report"])
    assert_went_on(teach(model, then["further"]), model.report(), then["went_on"])


@pytest.mark.parametrize("name", recorded.names_in("svms"))
def test_an_svm_opens_with_its_solution_and_its_predictions(name, pickled_again):
    svm, then = fixture(name, pickled_again)
    assert isinstance(svm, KernelSVM)
    assert_holds(svm.get_params(), then["arguments"])
    assert_holds(svm.report_, then["report"])
    assert_holds(svm.dual_coef_, then["dual_coef"])
    assert_holds(svm.decision_function(then["probes"]), then["scores"])
    assert svm.predict(then["probes"]).tolist() == then["predictions"]
