"""With no time limit, an environment is episodic once an episode is seen to end."""

import gymnasium
import pytest
from gymnasium.spaces import Discrete

import fvac


class Line(gymnasium.Env):
    """Each step costs 1. Action 1 leads on, and action 0 back to the start.

    No short random walk gets to the last place. There the episode may end.
    """

    observation_space, action_space = Discrete(31), Discrete(2)

    def __init__(self, ends):
        self.ends = ends

    def reset(self, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place = min(self.place + 1, 30) * int(action)
        return self.place, -1.0, self.ends and self.place == 30, False, {}


def onward(place):
    return 1


def test_a_time_limit_or_a_declaration_settles_it():
    class Declared(Line):
        fvac_objective = "average"

    assert fvac.train(gymnasium.wrappers.TimeLimit(Line(False), 9), 50).objective == "episodic"
    assert fvac.train(Declared(True), 500).objective == "average"
    assert fvac.train(Line(True), 500, objective="average").objective == "average"


def test_training_turns_episodic_when_it_finds_the_end():
    assert not fvac.check(Line(True)).episode_ended
    assert fvac.train(Line(True), 20).objective == "average"
    assert fvac.train(Line(False), 500).objective == "average"
    training = fvac.train(Line(True), 500)
    assert training.objective == "episodic"
    assert all(map(training.policy, range(30)))
    assert training.history[-1]["estimate"] == pytest.approx(-30)


def test_a_network_is_then_tried_on_whole_episodes():
    training = fvac.train(Line(True), 12_000, network=True)
    assert (training.objective, training.history[-1]["score"]) == ("episodic", -30)


def test_such_a_run_resumes(tmp_path):
    fvac.train(Line(True), 20, out=tmp_path)
    assert fvac.train(Line(True), 500, out=tmp_path, resume=True).objective == "episodic"


def test_the_papers_method_stops_at_the_first_end():
    with pytest.raises(fvac.FvacError, match="not the episodic one"):
        fvac.train("Blackjack-v1", 10_000, method="paper", check=False)


def test_evaluate_follows_the_same_rule_and_counts_every_step():
    class Counted(Line):
        def step(self, action):
            calls.append(action)
            return super().step(action)

    calls = []
    result = fvac.evaluate(Counted(True), onward, 20_000, check=False, workers=1)
    assert (result.quantity, result.value, result.notes) == ("return", pytest.approx(-30), [])
    assert len(calls) < result.steps <= 20_000
    endless = fvac.evaluate(Line(False), onward, 20_000, workers=1)
    assert (endless.quantity, endless.value) == ("reward", pytest.approx(-1))
    assert "No episode was seen to end" in endless.notes[0]


@pytest.mark.parametrize(("ends", "objective"), [(True, "episodic"), (False, "average")])
def test_a_comparison_has_one_objective(ends, objective):
    comparison = fvac.compare(Line(ends), ["fvac"], 2, 500, workers=1)
    assert comparison.objective == objective
    assert comparison.table[0]["iqm"] == pytest.approx(-30 if ends else -1)


def test_a_table_shows_the_end():
    solution = fvac.solve("CliffWalking-v1")
    assert (solution.objective, solution.value) == ("episodic", -13)
