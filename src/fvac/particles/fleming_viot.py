"""Fleming-Viot resampling, for particles that move in step (Burdzy, Hołyst and March, 2000)."""

import numpy as np

from fvac.particles.population import Population


def reactivate(population: Population, slots: np.ndarray, absorbed: np.ndarray) -> float:
    """Each absorbed particle jumps to a survivor, chosen evenly. Give the weight that is left.

    All weights shrink by the share that survived, so a survivor's offspring weigh as it did.
    """
    survivors = slots[~absorbed]
    if not len(survivors):
        population.weights[slots] = 0
        return 0.0
    population.clone(population.engine.rng.choice(survivors, absorbed.sum()), slots[absorbed])
    population.weights[slots] *= len(survivors) / len(slots)
    return float(population.weights[slots].sum())
