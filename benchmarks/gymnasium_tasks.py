"""Train on Gymnasium's toy-text tasks with default settings, and score each policy exactly.

    python benchmarks/gymnasium_tasks.py [--seeds 5] [--first-seed 1000] [ID ...]

The time ratio is a whole `fvac.train` call, its check included, over as many steps and resets of
the bare environment under random actions. Both are CPU times, after a warm-up.
"""

import argparse
import time
from functools import cache

import gymnasium
import numpy as np

import fvac
from fvac.markov import evaluate
from fvac.markov.objective import EPISODIC

TASKS = {  # the budget, and the least score that passes
    "FrozenLake-v1": (20_000, 0.70),
    "FrozenLake8x8-v1": (100_000, 0.85),
    "Taxi-v4": (20_000, 7.5),
    "CliffWalkingSlippery-v1": (50_000, -64.709 * 1.1),
    "Blackjack-v1": (300_000, -0.05),
}
CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}


def score(name, policy):
    """The mean return of an episode, within the time limit. The policy gets no action mask."""
    if name == "Blackjack-v1":
        return blackjack_return(policy)
    env = gymnasium.make(name)
    table, limit = env.unwrapped.P, env.spec.max_episode_steps
    if limit is None:
        actions = np.eye(env.action_space.n)[[policy(state) for state in range(len(table))]]
        return evaluate(fvac.problem(name).tabulate().model, actions, EPISODIC).value
    moves, rewards = np.zeros((len(table), len(table))), np.zeros(len(table))
    for state in table:
        for probability, after, reward, done in table[state][policy(state)]:
            rewards[state] += probability * reward
            moves[state, after] += probability * (not done)
    values = np.zeros(len(table))
    for _ in range(limit):
        values = rewards + moves @ values
    return float(env.unwrapped.initial_state_distrib @ values)


def blackjack_return(policy=None):
    """By default the optimum. A hand is its hard sum, and whether it holds an ace."""

    def total(hard, ace):
        return hard + 10 if ace and hard <= 11 else hard

    @cache
    def against(own, hard, ace):
        if (dealer := total(hard, ace)) >= 17:
            return 1.0 if dealer > 21 else float(np.sign(own - dealer))
        return sum(p * against(own, hard + card, ace or card == 1) for card, p in CARDS.items())

    @cache
    def value(hard, ace, shown, natural):
        if hard > 21:
            return -1.0
        own = total(hard, ace)
        dealer_natural = CARDS[11 - shown] if shown in (1, 10) else 0.0
        stick = 1 - dealer_natural if natural else against(own, shown, shown == 1)
        hit = sum(p * value(hard + c, ace or c == 1, shown, False) for c, p in CARDS.items())
        if policy is None:
            return max(stick, hit)
        return hit if policy((own, shown, int(own != hard))) else stick

    return sum(
        CARDS[one] * CARDS[two] * p * value(one + two, 1 in (one, two), up, {one, two} == {1, 10})
        for one in CARDS
        for two in CARDS
        for up, p in CARDS.items()
    )


def bare_seconds(name, steps):
    env = gymnasium.make(name)
    actions = np.random.default_rng(0).integers(env.action_space.n, size=steps).tolist()
    began, over = time.process_time(), True
    for action in actions:
        if over:
            env.reset()
            over = False
        else:
            _, _, terminated, truncated, _ = env.step(action)
            over = terminated or truncated
    return time.process_time() - began


def measure(name, steps, seed):
    problem = fvac.problem(name)
    began = time.process_time()
    training = fvac.train(problem, steps, seed)
    seconds = time.process_time() - began
    return score(name, training.policy), seconds, seconds / bare_seconds(name, training.steps)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(TASKS))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    print(f"{'':24}{'steps':>8}{'target':>9}{'median':>9}{'seconds':>9}{'ratio':>7}  scores")
    for name in options.names:
        steps, target = TASKS[name]
        fvac.train(name, 5000)
        seeds = range(options.first_seed, options.first_seed + options.seeds)
        rows = np.array([measure(name, steps, seed) for seed in seeds])
        median, seconds, ratio = np.median(rows, axis=0)
        scores = " ".join(f"{value:.4g}" for value in rows[:, 0])
        print(f"{name:24}{steps:8}{target:9.4g}{median:9.4g}{seconds:9.2f}{ratio:7.2f}  {scores}")


if __name__ == "__main__":
    main()
