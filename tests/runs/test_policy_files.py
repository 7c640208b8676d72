import subprocess
import sys

import numpy as np
import pytest

import fvac


def test_a_saved_policy_acts_alike_in_a_new_process(tmp_path):
    policy = fvac.train("routing", 3000).policy
    policy.save(tmp_path / "policy")
    places = [(one, two) for one in range(15) for two in range(15)]
    code = f"import fvac; print(list(map(fvac.load_policy('policy'), {places})))"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.strip() == str(list(map(policy, places)))
    assert policy.predict(np.array(places))[0].tolist() == list(map(policy, places))


def test_a_table_over_a_users_cells_loads_with_them(tmp_path):
    def cell(jobs):
        return f"level {sum(jobs)}"

    policy = fvac.train("routing", 2000, cell=cell).policy
    policy.save(tmp_path / "policy")
    with pytest.raises(fvac.FvacError, match="cell="):
        fvac.load_policy(tmp_path / "policy")
    places = [(jobs, 1) for jobs in range(12)]
    loaded = fvac.load_policy(tmp_path / "policy", cell=cell)
    assert np.array_equal(loaded.preferences(places), policy.preferences(places))


def test_a_file_that_holds_a_pickle_is_refused(tmp_path):
    np.savez(tmp_path / "policy.npz", header=np.array([{"format": 1}], object))
    with pytest.raises(fvac.FvacError, match="not a readable fvac policy"):
        fvac.load_policy(tmp_path / "policy.npz")


def test_a_policy_of_an_unknown_kind_is_refused(tmp_path):
    header = '{"format": 1, "spaces": null, "kind": "forest"}'
    np.savez(tmp_path / "policy.npz", header=np.bytes_(header))
    with pytest.raises(fvac.FvacError, match="does not know: 'forest'"):
        fvac.load_policy(tmp_path / "policy.npz")


def test_a_truncated_file_is_refused(tmp_path):
    fvac.solve("maze-4x5").policy.save(path := tmp_path / "policy")
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(fvac.FvacError, match="not a readable fvac policy"):
        fvac.load_policy(path)
