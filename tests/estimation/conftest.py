import pytest

import fvac


@pytest.fixture
def interrupt_estimate(tmp_path, monkeypatch):
    """Run an estimate into `tmp_path`, with a checkpoint each round, and stop it part-way."""
    monkeypatch.setattr("fvac.runs.loop._LEAST_GAP", 0)
    monkeypatch.setattr("fvac.runs.loop._GAP_PER_COST", 0)

    def run(problem, budget, after, **options):
        def stop(steps, _):
            if steps > after:
                raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            fvac.estimate(problem, budget, out=tmp_path, progress=stop, **options)

    return run
