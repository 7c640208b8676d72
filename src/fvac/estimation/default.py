"""The default method: list the states if that can be done, and otherwise use particles."""

from fvac.estimation.ensemble.estimator import WeightedEnsemble
from fvac.estimation.estimator import Estimator
from fvac.estimation.job import Job
from fvac.estimation.tabular.estimator import TabularEstimator
from fvac.models.simulator import Simulator


def default_estimator(job: Job, seed: int) -> Estimator:
    """An environment's state is not plain data, and a user's own cells ask for particles."""
    if isinstance(job.problem, Simulator) and job.partition is None:
        return TabularEstimator(job, seed)
    return WeightedEnsemble(job, seed)
