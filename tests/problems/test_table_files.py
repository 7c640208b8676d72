import csv
import io
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fvac
from fvac.problems import table_files

MACHINE = """\
state,action,next,probability,reward,duration
neuf,wait,neuf,0.75,1000.5,1
neuf,wait,usé,0.25,1000.5,1
usé,wait,usé,1,100,1
usé,service,neuf,1,-300,2
"""
BEST = (4 * 1000.5 - 300) / (4 + 2)  # a cycle: four steps as new on average, then a service
RATES = "from,to,rate\nup,down,1e-9\ndown,up,2\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(content, name="table.csv", **parameters):
        if isinstance(content, dict):
            np.savez(folder / (name := "table.npz"), **content)
        else:
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return fvac.problem(folder / name, **parameters)

    return read


def test_named_states_and_actions(read):
    machine = read(MACHINE)
    solution = fvac.solve(machine)
    assert solution.value == pytest.approx(BEST)
    assert machine.action_names[solution.policy("usé")] == "service"
    assert machine.picture(solution.policy).splitlines() == ["neuf  wait", "usé   service"]


def test_rates_with_a_start_and_an_event(read):
    system = read(RATES, event="down")
    assert fvac.solve(system).value == pytest.approx(1e-9 / (2 + 1e-9), 1e-12, 0)
    assert fvac.solve(system, quantity="time_to_event").value == pytest.approx(1e9)
    repaired = read(RATES, start="down", event=["up"])
    assert fvac.solve(repaired, quantity="time_to_event").value == pytest.approx(0.5)


def test_a_generator_matrix_with_an_absorbing_state(read):
    system = read("from,to,rate\n1,1,-4\n1,2,4\n2,2,0\n0,1,2\n", event=2)
    assert system.tabulate().observations == [0, 1, 2]
    assert fvac.solve(system, quantity="time_to_event").value == pytest.approx(0.5 + 0.25)
    assert fvac.solve(system).value == 1


def test_costs_and_episodes(read):
    game = read("state,action,next,p,cost,done\na,1,a,1/2,1,\na,1,end,50%,1,yes\na,2,end,1,3,1\n")
    solution = fvac.solve(game, objective="episodic")
    assert (solution.value, solution.policy("a")) == (pytest.approx(-2), 1)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + MACHINE.replace("\n", "\r\n"),
        MACHINE.replace("\n", "\r"),
        MACHINE.replace(",", ";").replace(".", ","),
        MACHINE.replace(",", "\t"),
        MACHINE.replace(",", "|"),
        MACHINE.replace(",", " "),
        MACHINE.replace(",", " , ").replace("\n", ",\n,,,\n\n"),
        "Wear, from new, to old\n\n" + MACHINE + "# the end\n",
        MACHINE.replace("next,probability,reward", "Next State,PROB,Reward (€)"),
        MACHINE.replace("usé", "use\u0301", 1).replace("wait", "Wait", 1),
        MACHINE.replace(",", "   ").replace("reward", "reward (€)")
        + "# the end of a table, at last\n",
        MACHINE.replace("\nusé", '\n# a, "b, c, d, e, f, g\n"# h, i",,\n"",""\nusé'),
        "From state to state, with a probability\n# from,to,p\n" + MACHINE,
        MACHINE.replace("1\n", "1,,,\n").replace(",1,,,\nusé", "\nusé"),
        "".join(f"{row or ''},{line}\n" for row, line in enumerate(MACHINE.splitlines())),
        MACHINE.replace("\n", ",7\n").replace("duration,7", "duration,ID"),
        MACHINE.replace("\n", ",why not\n"),
    ],
)
def test_a_table_reads_alike_however_it_is_saved(read, text):
    assert fvac.solve(read(text)).value == pytest.approx(BEST)


def test_another_encoding_is_named_or_set(read):
    with pytest.raises(fvac.FvacError, match=r"line 3.*encoding=cp1252"):
        read(MACHINE.encode("cp1252"))
    assert read(MACHINE.encode("cp1252"), encoding="cp1252").tabulate().observations[1] == "usé"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no line names the columns"),
        ("from,to,rate\n", "no rows"),
        ("from,to\na,a\n", "line 1: a table needs"),
        ("from,to,rate,source\na,a,1,a\n", "two columns both give the state"),
        ("from,to,rate,duration\na,a,1,1\n", "rates set the durations"),
        ("from,to,rate,done\na,a,1,maybe\n", "line 2: the done 'maybe'"),
        ('from,to,rate,note\na,a,1,"open\na,a,2,\n', "line 2.*quote"),
        ('from,to,rate,note\na,a,1,"two\nlines"\n\na,a,x,\n', "line 5: the rate 'x'"),
        (MACHINE.replace("reward", "rewrad"), "'rewrad' holds numbers"),
        (MACHINE.replace("0.25", "0.2"), "line 2.*'neuf' and action 'wait' sum to 0.95"),
        (MACHINE.replace("0.25", "-0.25"), "line 3: the probability is negative"),
        (MACHINE.replace("0.25", "0,25"), "line 3: this row has 7 cells"),
        (MACHINE.replace("0.25", ""), "line 3: the cell for 'probability' is empty"),
        (MACHINE.replace("-300,2", "-300,-2"), "line 5: the duration is negative"),
        (MACHINE.replace("-300", "inf"), "line 5: the reward 'inf' is not a finite"),
        (MACHINE.replace("-300", '"1,300"'), "line 5.*decimals or thousands"),
        (MACHINE.replace("usé", "use", 1), "line 3: the state 'use' has no rows"),
        (MACHINE.replace("-300", "(300)"), r"table.csv, line 5: the reward '\(300\)'.*minus sign"),
        (MACHINE.replace("-300", "−300"), "line 5: the reward '−300'.*plain minus sign"),
        (MACHINE.replace("1000.5", '"1,000.5"'), "line 2: the reward '1,000.5'.*thousands"),
        (MACHINE.replace("1000.5", "1 000"), "line 2: the reward '1 000'.*thousands"),
        (MACHINE.replace("1000.5", "1_000"), "line 2: the reward '1_000'.*thousands"),
        (MACHINE.replace("-300", "1/0"), "line 5: the reward '1/0' is not a finite"),
        (MACHINE.replace("-300", "3\x000"), "line 5: there is a NUL"),
        (MACHINE + MACHINE, "line 6: the reward 'reward'"),
        ("from;to;rate\na;b;1/1,000\nb;a;1\n", "line 2.*decimals or thousands"),
        ("from;to;rate\na;b;0,5\nb;a;1.250\n", "line 3.*decimals or thousands"),
        ("from,to,rate,done\na,a,1,y\n", "line 2: the done 'y'.*yes or no"),
        ("from,to,rate,a\nx,x,1,wait\n", "line 1: no column is called 'a'. Rename it 'action'"),
        ("Title\ns,to,rate\nx,x,1\n", "line 2: no column is called 's'. Rename it 'state'"),
        ("from,to,rate,costs\nx,x,1,\n", "Rename it 'cost'"),
        ("from,to,rate,gain\nx,x,1,(3)\n", "'gain' holds numbers"),
        ("from,to,rate,gain\nx,x,1,?\nx,x,1,3\n", "'gain' holds numbers"),
        ("from,to,rate,\nx,x,1,5\n", "'' holds numbers"),
        ('from,to,rate,note\na,a,1,"open\na,a,2,"again\n', "line 2.*quote"),
        ('from,to,rate,note\na,a,1,"two\nlines"\n# c\na,a,1,,5\n', "line 5: this row has 5"),
        ('from,to,rate\na,a,"1"2\n', "line 2.*quote"),
        ("from,to,rate" + ",note" * 98, "at most 100 columns"),
        (RATES + "Up,down,3\n", "line 4.*only in letter case"),
        (RATES.replace(",2", ",-2"), "line 3: the rate is negative"),
    ],
)
def test_a_bad_table_is_refused_with_its_line_and_cause(read, text, message):
    with pytest.raises(fvac.FvacError, match=message):
        read(text)


def test_an_unknown_start_is_refused(read):
    with pytest.raises(fvac.FvacError, match="start 'Up' is not a state"):
        read(RATES, start="Up")


@pytest.mark.parametrize(
    ("limit", "content"),
    [
        ("MAX_ROWS", RATES + "up,down,1\n" * 200),
        ("MAX_CSV_BYTES", RATES),
        ("MAX_NPZ_BYTES", {"P": np.eye(2)}),
    ],
)
def test_size_limits(read, monkeypatch, limit, content):
    monkeypatch.setattr(table_files, limit, 10)
    with pytest.raises(fvac.FvacError, match="too large"):
        read(content)


NAMES = st.text("abéß漢,;\"'#-", min_size=1, max_size=4)


@given(
    names=st.lists(NAMES, min_size=1, max_size=5, unique_by=str.casefold),
    actions=st.integers(1, 3),
    separator=st.sampled_from(",;\t|"),
    mark=st.sampled_from(".,"),
    seed=st.integers(0, 99),
)
def test_files_give_the_model_that_was_written(read, names, actions, separator, mark, seed):
    rng, states = np.random.default_rng(seed), len(names)
    P = rng.dirichlet(np.ones(states), (actions, states))
    R = rng.normal(size=P.shape) * 10.0 ** rng.integers(-9, 9)
    action, state, after = np.unravel_index(rng.permutation(P.size), P.shape)
    columns = {
        "reward": R[action, state, after],
        "state": np.array(names)[state],
        "action": action,
        "next": np.array(names)[after],
        "probability": P[action, state, after],
    }
    rows = [
        [str(cell).replace(".", mark) for cell in row]
        for row in zip(*columns.values(), strict=True)
    ]
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([columns, *rows])
    expected = fvac.solve(fvac.TabularMDP(P, R)).value
    for content in (text.getvalue(), columns, {"P": P, "R": R, "names": names}):
        assert fvac.solve(read(content)).value == pytest.approx(expected, rel=1e-9)


@given(st.integers(0, len(MACHINE)), st.integers(0, 9), st.text(',;"\n\0-.01e%/ x', max_size=4))
def test_a_damaged_table_is_a_valid_model_or_is_refused(read, at, cut, extra):
    try:
        model = read(MACHINE[:at] + extra + MACHINE[at + cut :]).tabulate().model
    except fvac.FvacError:
        return
    assert model.transitions.sum(axis=1)[model.allowed.ravel()] == pytest.approx(1)


@given(st.lists(st.floats(-1e300, 1e300), min_size=1), st.sampled_from(".,"))
def test_floats_are_read_exactly_with_either_decimal_mark(read, rewards, mark):
    rows = "".join(f"{state};{state};1.0;{reward!r}\n" for state, reward in enumerate(rewards))
    table = read("from;to;p;reward\n" + rows.replace(".", mark)).tabulate()
    assert table.entries["reward"].tolist() == rewards


def test_other_numbers_show_that_a_comma_marks_decimals(read):
    table = read("from;to;p;reward\na;a;0,5;1,250\na;a;50 %;-1/4\n").tabulate()
    assert table.entries["reward"].tolist() == [1.25, -0.25]


def test_words_for_a_missing_value_are_names(read):
    names = ["NA", "null", "None", "nan", "N/A", "true"]
    table = read("from,to,action,rate\n" + "".join(f"{name},NA,{name},1\n" for name in names))
    assert table.tabulate().observations == names
    assert table.action_names == sorted(names, key=str.casefold)


@pytest.mark.parametrize("delimiter", " ,\t")
def test_a_table_from_numpy_savetxt(read, delimiter):
    text = io.StringIO()
    header = delimiter.join(["state", "next", "probability"])
    rows = [[0, 0, 2 / 3], [0, 10, 1 / 3], [10, 0, 1]]
    np.savetxt(text, rows, delimiter=delimiter, header=header, footer="the end")
    chain = read(text.getvalue(), event=10)
    assert chain.tabulate().observations == [0, 10]
    assert fvac.solve(chain).value == pytest.approx(1 / 4)


def test_short_rows_under_a_wide_header(read):
    for rows in range(1, 30):
        table = read("from,to,rate" + ",note" * 20 + "\n" + "a,a,1\n" * rows).tabulate()
        assert len(table.entries) == rows


def test_a_built_in_does_not_import_pandas():
    code = "import sys, fvac; fvac.problem('maze-6x8'); sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_rewards_and_durations_shaped_like_one_matrix(read):
    chain = read({"P": [[0, 1], [1, 0]], "R": [[0, 8], [0, 0]], "durations": [[0, 1], [3, 0]]})
    assert fvac.solve(chain).value == pytest.approx(2)


def test_one_matrix_in_an_npz_file(read):
    chain = read({"P": [[0.5, 0.5], [1, 0]], "names": ["up", "down"], "start": "down"}, event="up")
    assert fvac.solve(chain).value == pytest.approx(2 / 3)
    assert fvac.solve(chain, quantity="time_to_event").value == pytest.approx(1)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"P": np.array([{}], object)}, "not an NPZ file of numbers and strings"),
        ({"arr_0": np.eye(2)}, "holds arr_0"),
        ({"P": np.ones(3)}, "must have the shape"),
        ({"P": np.eye(2), "R": np.ones(3)}, "R must have the shape"),
        ({"P": np.ones((2, 2))}, "sum to 2"),
        ({"state": [0, 1], "next": [1, 0], "rate": [1, np.nan]}, "index 1: the rate 'nan'"),
        ({"state": [0, 1], "next": [1], "rate": [1, 1]}, "differ in length"),
    ],
)
def test_a_bad_npz_file_is_refused(read, arrays, message):
    with pytest.raises(fvac.FvacError, match=message):
        read(arrays)


def test_other_archives_are_refused(read):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("P.npy", "text")
    for content in (b"text", archive.getvalue(), archive.getvalue()[:-9]):
        with pytest.raises(fvac.FvacError, match=r"table\.npz"):
            read(content, "table.npz")


def test_blanks_in_a_maze_are_not_taken_for_separators(read):
    with pytest.raises(fvac.FvacError, match="line 1: the cells are unevenly spaced"):
        read("S  .#\n#.  F\n", "maze.txt")
