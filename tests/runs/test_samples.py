"""What users stored with a release opens, whole, in every later one.

`samples/N` holds run folders that a release wrote in format N. They are never edited.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import fvac

SAMPLES = Path(__file__).parent / "samples"


def samples_with(file_name):
    folders = [path.parent for path in sorted(SAMPLES.glob(f"*/*/{file_name}"))]
    assert folders
    return [pytest.param(folder, id=f"{folder.parent.name}-{folder.name}") for folder in folders]


def untagged(data):
    if "array" in data:
        return np.array(data["array"], data["dtype"])
    if "tuple" in data:
        return tuple(data["tuple"])
    return data


@pytest.mark.parametrize("folder", samples_with("run.json"))
def test_the_report_opens(folder, call_fvac, tmp_path):
    shutil.copytree(folder, tmp_path / "run")
    assert call_fvac("report", "run")[0] == 0
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert "To repeat this run" in page
    assert "<img" in page


@pytest.mark.parametrize("folder", samples_with("answers.json"))
def test_a_policy_answers_as_it_did_in_its_release(folder):
    text = (folder / "answers.json").read_text(encoding="utf-8")
    answers = json.loads(text, object_hook=untagged)
    observations = answers["observations"]
    policy = fvac.load_policy(folder / "policy.npz")
    actions = [np.asarray(policy(observation)).tolist() for observation in observations]
    assert actions == answers["actions"]
    # Networks compute in single precision, whose rounding differs between machines.
    np.testing.assert_allclose(policy.preferences(observations), answers["preferences"], atol=1e-5)


@pytest.mark.parametrize("folder", samples_with("policy.npz"))
def test_saving_a_policy_again_loses_nothing(folder, tmp_path):
    fvac.load_policy(folder / "policy.npz").save(tmp_path / "policy.npz")
    with np.load(folder / "policy.npz") as stored, np.load(tmp_path / "policy.npz") as saved:
        np.testing.assert_equal(dict(saved), dict(stored))


def test_the_maze_policy_is_still_optimal():
    policy = fvac.load_policy(SAMPLES / "1" / "train" / "policy.npz")
    assert fvac.solve("maze-4x5", policy).value == pytest.approx(1 / 27)
