"""The hyperparameters of Algorithm 1, with its defaults."""

from collections.abc import Sequence
from dataclasses import dataclass

from fvac.errors import require_count, require_positive, require_probability
from fvac.observations import Observation


@dataclass(frozen=True)
class Settings:
    iterations: int | None = None  # I: 150, or no limit when there is a step budget
    learning_rate: float = 0.05  # η
    epsilon: float = 0.1  # ε, the critic's chance of a random action
    actor_steps: int | None = None  # M: 5 × states
    hidden: int = 12
    least_step: float = 0.1  # the TD step size is max(least_step, 1 / visits)

    def __post_init__(self) -> None:
        for name in ("iterations", "actor_steps", "hidden"):
            if getattr(self, name) is not None:
                require_count(name, getattr(self, name))
        require_positive("learning_rate", self.learning_rate)
        require_probability("epsilon", self.epsilon)
        require_probability("least_step", self.least_step)


@dataclass(frozen=True)
class FlemingViotSettings(Settings):
    particles: int = 20  # N
    chain_steps: int = 500  # T
    particle_steps: int | None = None  # L: 60 × particles
    threshold: float = 0.05  # α
    absorbed_share: float = 1.0  # β
    absorption_set: Sequence[Observation] | None = None  # A, as observations: drawn afresh

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("particles", self.particles, 2)
        require_count("chain_steps", self.chain_steps)
        if self.particle_steps is not None:
            require_count("particle_steps", self.particle_steps)
        require_probability("threshold", self.threshold)
        require_probability("absorbed_share", self.absorbed_share)


@dataclass(frozen=True)
class TemporalDifferenceSettings(Settings):
    critic_steps: int = 1200  # for each iteration

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("critic_steps", self.critic_steps)
