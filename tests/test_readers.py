import doctest
import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import phasescope as ps
from phasescope import Problem
from phasescope.numerics.round_off import as_written
from phasescope.readers import Question, loading, read_points, read_spectrum, read_table, read_target
from phasescope.settings import Refusal

FILES = Path(__file__).parent / "files"
VALUES = [1250.5, 0.5, 0.25, 1e-05]
N, RISK, ERROR = [10, 100, 1000, 10000], [0.5, 0.05, 0.005, 0.0005], [0.1, 0.01, 0.001, 0.0]


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def npz(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def savetxt(array, **options):
    file = io.BytesIO()
    np.savetxt(file, array, **options)
    return file.getvalue()


def encoded(content):
    return content.encode() if isinstance(content, str) else content


SPECTRA = {
    "column": "1250.5\n0.5\n0.25\n1e-5",
    "windows": "\ufeffvalue\r\n\r\n1250.5\r\n.5\r\n,\r\n0.25\r\n1E-05\r\n\r\n",
    "utf-16": "λ\r\n1250.5\r\n0.5\r\n0.25\r\n1e-5\r\n".encode("utf-16"),
    "latin-1 title": "Größe\n1250,5\n0,5\n0,25\n0,00001\n".encode("latin-1"),
    "titles": "Spectrum of run 7\nd = 4\n\n1250.5 # largest\n% small\n0.5\n0.25\n1e-5\n",
    "title in brackets": "(3) Results\n1250.5\n0.5\n0.25\n1e-5\n",
    "row": "1250.5, 0.5, 0.25, 1e-5,\n",
    "row of spaces": "Spectrum for d = 4\n  1250.5   0.5 0.25 1e-5",
    "named row": "values;1250,5;0,5;0,25;1e-5",
    "row under its index": pd.DataFrame([VALUES]).to_csv(index=False),
    "row under names": "a,b,c,d\n1250.5,0.5,0.25,1e-5",
    "german": "Rang;Wert\n1;1.250,5\n2;0,5\n3;0,25\n4;1,00E-05\nTotal;1251,25",
    "french": "1\t1\u202f250,5\n2\t0,5\n3\t0,25\n4\t0,00001",
    "quoted": '"i","s"\n"1","1,250.5"\n"2","0.5"\n"3","0.25"\n"4","1e-5"',
    "quoted commas": '"1250,5"\n"0,5"\n"0,25"\n"0,00001"',
    "named among others": "share,eigenvalue\n0.9,1250.5\n0.1,0.5\n0,0.25\n0,1e-5",
    "markdown": "```\n| i | s |\n|---|---|\n| 1 | 1250.5 |\n| 2 | 0.5 |\n| 3 | 0.25 |\n| 4 | 1e-5 |\n```",
    "pandas": pd.Series(VALUES).to_csv(),
    "pandas sorted": pd.Series(VALUES, index=[7, 2, 0, 5], name="x").to_csv(),
    "savetxt": savetxt(np.c_[1:5, VALUES], header="rank, value"),
    "other digits": "１２５０.５\n٠.٥\n0.25\n1e−5",
    "json": json.dumps(VALUES, indent=2),
    "json with settings": json.dumps({"d": 4, "eigenvalues": VALUES}),
    "r": '"x"\n"1" 1250.5\n"2" 0.5\n"3" 0.25\n"4" 1e-05',
    "complex savetxt": savetxt(np.array(VALUES) + 1e-17j),
    "r complex": "x\n" + "\n".join(f"{value}+0i" for value in VALUES),
    "r row with no header": '"1",1250.5,0.5,0.25,1e-05',
    "pandas row": pd.DataFrame([VALUES], index=[3]).to_csv(),
    "npz": npz(eigenvalues=VALUES, vectors=np.eye(4), d=4),
    "npz of one array": npz(arr_0=VALUES),
    "array": np.array(VALUES),
    "list": VALUES,
    "series": pd.Series(VALUES, index=[7, 2, 0, 5]),
    "table": read_table(pd.DataFrame({"share": [1, 2, 3, 4], "Singular values": VALUES})),
    "npy": npy(np.array(VALUES, ">f8")),
    "npy column": npy(np.array(VALUES)[:, None]),
    "npy with index": npy(np.asfortranarray(np.c_[0:4, VALUES])),
}


@pytest.mark.parametrize("name", SPECTRA)
def test_a_spectrum_as_people_save_it(name):
    assert read_spectrum(encoded(SPECTRA[name])).tolist() == VALUES


BAD_SPECTRA = [
    ("", "no column of numbers"),
    ("value\n\n1\n-2\n", "line 4.*'-2' is negative"),
    ("nan\n1\n2", "line 1.*finite"),
    ("1\n1e999\n2", "line 2.*finite"),
    ("1, 2, inf, 3", "value 3.*finite"),
    ("[1,\n 2,\n -3]", "value 3.*negative"),
    ("value\n#DIV/0!\n1\n2", "line 2.*not a number"),
    ("value\nabout 3.5\n1\n2", "line 2.*about 3.5"),
    ("x,value\nabout 1,-3.5\n2,1.5\n3,0.5", "line 2.*negative"),
    ("1.2.3\n1\n2", "line 1.*not a number"),
    ("1\n<b>2</b>\n3", "line 2.*not a number"),
    ("1\n10²\n3", "line 2.*not a number"),
    ("i,value\n1,\n2,0.5\n3,0.2", "line 2.*missing"),
    (pd.Series([np.nan, 2.0, 1.0], name="s").to_csv(index=False), "line 2"),
    ("index,value\n1,\n2,\n", "line 2.*missing"),
    ("eigenvalue,share\ntensor(2.),0.9\ntensor(1.),0.1", "line 2.*tensor.*not a number"),
    ("x,share\ntensor(2.),0.9\ntensor(1.),0.1", "column to one of 'x', 'share'"),
    ("eigenvalue,true eigenvalue\n2.5,2\n1.5,1", "unclear"),
    ("1,5\n2,3\n3,1", "line 1.*index and a value.*decimal comma"),
    ("5,250\n2,125\n1,500", "line 1.*ambiguous"),
    ("a;b\n1;0,5\n2;0.25", "line 2.*ambiguous"),
    ("0.5,0.1\n0.2,0.3\n0.1,0.7", "'column 0', 'column 1'"),
    ("i,s\n1,0.5\n2,0,25\n3,0.1", "line 3 has 3 columns"),
    ("model,i,s\na,1,2.5\na,2,1.5\nb,1,3.5\nb,2,0.5", "'model=a', 'model=b'"),
    ("11\n" + "0.5\n" * 11, "line 1.*may count the values"),
    ("value\nfailed\n1.5\n0.5", "unclear"),
    ("0\n0\n0", "no value above 0"),
    (b"PK\x03\x04\x14\x00\x06\x00", "not text"),
    (npy(np.array([1, {}], object)), "cannot be read"),
    (npy(np.ones((9, 9))), "unclear"),
    (npy(np.ones(9))[:-1], "cannot be read"),
    (npy(np.array([1, -1])), "value 2.*negative"),
    (npy(np.array([1, 1 + 1j])), "value 2.*not a real number"),
    (npz(value=np.zeros(7 * 10**6)), "larger than 50 MB"),
    # What a console prints is refused, and no part of it is read as if it were all.
    ("[1, 2, 3", "line 1"),
    (f"values = {VALUES}", "line 1"),
    (repr(np.array(VALUES)), "line 1"),
    (repr(np.linspace(1, 2, 40)), "line 1"),
    (str(np.linspace(1, 2, 40)), "line 1"),
    (repr(np.ones(2000)), "line 1"),
    (str(np.array(VALUES)[:, None]), "value 1"),
    (str(pd.Series(VALUES)), "line 5"),
    ("tensor([1250.5, 0.5, 0.25, 1e-5], dtype=torch.float64)", "line 1"),
    ("[1] 12.5 6.25 3.5\n[4] 2.25 1.5 1.125", "line 1"),
    ("3-element Vector{Float64}:\n 1.5\n ⋮\n 0.5", "line 3"),
]


@pytest.mark.parametrize(("content", "message"), BAD_SPECTRA, ids=range(len(BAD_SPECTRA)))
def test_a_bad_spectrum_is_refused_with_its_cause(content, message):
    with pytest.raises(ValueError, match=message):
        read_spectrum(encoded(content))


@pytest.mark.parametrize("separator", ",; \t")
def test_a_long_table_is_read_like_a_short_one(separator):
    values = np.random.default_rng(0).random(12_000)
    lines = pd.DataFrame({"rank": range(1, 12_001), "x": values}).to_csv(sep=separator).splitlines()
    lines[0] = "i" + lines[0]
    assert read_spectrum("\n".join(lines).encode()).tolist() == values.tolist()
    for cell in ("-1", "nan", "oops"):
        faulty = [*lines[:700], "", separator.join(["699", "700", cell]), *lines[701:]]
        with pytest.raises(ValueError, match=f"line 702.*{cell}"):
            read_spectrum("\n".join(faulty).encode())


def test_both_sides_of_the_limits(tmp_path):
    for make in (lambda size: b"2\n" * size, lambda size: b"2," * size, lambda size: npy(np.ones(size))):
        assert read_spectrum(make(10**6)).size == 10**6
        with pytest.raises(ValueError, match="more than 1,000,000 values"):
            read_spectrum(make(10**6 + 1))
    path = tmp_path / "spectrum.txt"
    with pytest.raises(ValueError, match="No such file"):
        read_spectrum(path)
    path.write_bytes(b"2\n1\n#".ljust(50 * 10**6))
    assert read_spectrum(path).tolist() == [2, 1]
    with pytest.raises(ValueError, match="larger than 50 MB"):
        read_spectrum(path.read_bytes() + b" ")


FRAME = pd.DataFrame({"n": N, "risk": RISK, "error": ERROR})
POINTS = {
    "pandas": (FRAME.to_csv(), "n", True),
    "german": ("Messung 3\n\n" + FRAME.to_csv(sep=";", decimal=",", index=False), "n", True),
    "reordered": (FRAME[["error", "risk", "n"]].to_csv(sep="\t", index=False), "n", True),
    "printed": (FRAME.to_string(), "n", True),
    "n_eff wins": (FRAME.assign(n=7, N_eff=N, seed=3).to_csv(index=False), "n_eff", True),
    "other names": (FRAME.to_csv(header=["Sample size", "Test error (MSE)", "SEM"]), "n", True),
    "units": (FRAME.to_csv(index=False).replace("error\n", "error\n-,(a.u.),-\n"), "n", True),
    "seed is no error": (FRAME.to_csv(header=["n", "risk", "seed"], index=False), "n", False),
    "empty errors": (FRAME.assign(error=np.nan).to_csv(index=False), "n", False),
    "dashes as units": (FRAME.to_csv(index=False).replace("error\n", "error\n-,-,-\n"), "n", True),
    "bare under a comment": ("# Source: lab\n10,5E-01\n100,5E-02\n1000,5E-03\n10000,5E-04", None, False),
    "bare": (FRAME.to_csv(header=False, index=False), None, True),
    "bare with index": (FRAME[["n", "risk"]].to_csv(header=False), None, False),
    "thousands": ("n\trisk\n10\t0.5\n100\t0.05\n1,000\t0.005\n10,000\t0.0005", "n", False),
    "savetxt": (savetxt(FRAME, header="n_eff risk err", delimiter=","), "n_eff", True),
    "npy": (npy(FRAME.to_numpy()), None, True),
    "npy records": (npy(FRAME.to_records(index=False)), "n", True),
    "npz": (npz(**FRAME), "n", True),
    "json pairs": (json.dumps(list(zip(N, RISK, strict=True))), None, False),
    **{
        f"json {form}": (FRAME.to_json(orient=form), "n", True)
        for form in ("columns", "records", "split", "table")
    },
    "json lines": (FRAME.to_json(orient="records", lines=True), "n", True),
    "colours first": (FRAME.set_axis(["#aa33cc"] * 4).to_csv(), "n", True),
    "short colours": (FRAME.set_axis(["#a3c", "#aa33cc80", "#123456", "#FFF"]).to_csv(), "n", True),
    "hash in a cell": (FRAME.set_axis(["v1 # 2"] * 4).to_csv(), "n", True),
    "hash in a name": (FRAME[["risk", "n"]].to_csv(header=["loss", "#samples"], index=False), "n", False),
    "setting in a comment": (savetxt(np.c_[N, RISK], header="n risk (d=100)"), "n", False),
    "records among settings": (json.dumps({"d": 3, "runs": FRAME.to_dict("records")}), "n", True),
    "columns among settings": (json.dumps({"config": {"d": 3}, **FRAME.to_dict("list")}), "n", True),
    "own error": (FRAME.to_csv(header=["n", "loss", "loss (std)"], index=False), "n", True),
    "settings above": ("lr,0.01\nepochs,3\n" + FRAME.to_csv(index=False), "n", True),
    "frame": (FRAME, "n", True),
    "grouped frame": (FRAME.groupby("n")[["risk"]].mean(), "n", False),
    "array": (FRAME.to_numpy(), None, True),
}


@pytest.mark.parametrize("name", POINTS)
def test_points_as_people_save_them(name):
    content, axis, has_errors = POINTS[name]
    points = read_points(encoded(content))
    assert (points.n.tolist(), points.risk.tolist(), points.axis) == (N, RISK, axis)
    assert (points.error.tolist() == ERROR) if has_errors else (points.error is None)
    assert (points.slope, points.intercept) == pytest.approx((-1, np.log(5)))
    assert "slope=-1" in repr(points)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1\n2\n3", "two columns"),
        ("n,risk\n10,0.5", "two different values"),
        ("n,risk\n10,0.5\n20,0", "line 3.*not above 0"),
        ("n,risk,err\n10,0.5,1\n20,0.1,-1", "line 3.*negative"),
        ("n,risk\n10\n20,0.1\n30,0.1", "line 2.*missing"),
        ("n,risk\n10,0.5\n1,000,0.1\n30,0.1", "line 3 has 3 columns"),
        ("n,train,test\n10,0.5,0.6\n20,0.1,0.2", "unclear"),
        ("1,10,0.5\n2,20,0.2\n3,30,0.1\n4,40,0.1", "unclear"),
        ("log n,log risk\n1,0.5\n2,0.1", "unclear"),
        ("n,risk (log)\n1,0.5\n2,0.1", "unclear"),
        ("n,loss (train)\n1,0.5\n2,0.1", "unclear"),
        ("n,risk\n10,nan\n20,0.1\n30,0.1", "line 2.*missing"),
        ("n,risk\nten,0.5\n20,0.1\n30,0.1", "line 2.*not a number"),
        ("n risk error\n10 0.5 0.1\n20 0.1\n30 0.1 0.1", "line 3 has 2 columns"),
    ],
)
def test_bad_points_are_refused_with_their_cause(content, message):
    with pytest.raises(ValueError, match=message):
        read_points(content.encode())


TWO = FRAME[["n", "risk"]]
UNCLEAR = {
    "unknown names": (TWO.to_csv(header=["x", "y"], index=False), {"n": "x", "risk": "Y"}),
    "error as risk": (TWO.to_csv(header=["n", "error"], index=False), {"risk": "error"}),
    "training loss": (TWO.to_csv(header=["n", "train_loss"], index=False), {"risk": 1}),
    "same name twice": (FRAME.to_csv(header=["n", "risk", "risk"], index=False), {"risk": 1}),
    "interval": (FRAME.to_csv(header=["n", "risk", "ci95"], index=False), {"error": "none"}),
    "another's error": (FRAME.to_csv(header=["n", "loss", "val_loss_std"], index=False), {"error": "none"}),
    "swapped": (savetxt(np.c_[RISK, N]), {"n": 1, "risk": 0}),
    "train and test": (savetxt(np.c_[N, ERROR, RISK]), {"n": 0, "risk": 2}),
    "short header": (
        "n risk\n" + TWO.set_axis([2, 4, 6, 8]).to_csv(sep=" ", header=False),
        {"n": 1, "risk": 2},
    ),
    "scaled": (TWO.to_csv(header=["n (thousands)", "risk"], index=False), {"n": 0}),
    "two headers": (TWO.groupby("n").agg({"risk": ["mean", "min"]}).to_csv(), {"n": 0, "risk": 1}),
    "quoted, with a name missing": (
        '"n","risk"\n' + FRAME.to_csv(header=False, index=False, quoting=1),
        {"n": 0, "risk": 1},
    ),
    "one point of another model": (TWO.assign(m="a").to_csv() + "4,10,0.1,b", {"series": "m=a"}),
    "named rows": (FRAME.T.to_csv(header=False), {"transpose": True}),
    "rows under an index": (FRAME.T.to_csv(), {"transpose": True}),
    "json by row": (FRAME.to_json(orient="index"), {"transpose": True}),
    "two lists": (repr([N, RISK]), {"transpose": True}),
    "npy rows": (npy(np.array([N, RISK])), {"transpose": True}),
    "two sizes": (pd.concat([TWO.assign(d=10), TWO.assign(d=20, risk=1)]).to_csv(), {"series": "d=10"}),
    "two models apart": (pd.concat([TWO.assign(m="a"), (TWO * 3).assign(m="b")]), {"series": "m=a"}),
}


@pytest.mark.parametrize("name", UNCLEAR)
def test_unclear_points_ask_and_then_read_the_answer(name):
    content, answers = UNCLEAR[name]
    with pytest.raises(Question) as asked:
        read_points(encoded(content))
    assert set(answers) <= set(asked.value.choices)
    points = read_points(encoded(content), **answers)
    assert (points.n.tolist(), points.risk.tolist()) == (N, RISK)


def test_seeds_are_one_series():
    frame = pd.concat([TWO.assign(seed=0), TWO.assign(seed=1)])
    assert read_points(frame).n.tolist() == N * 2


SIZES = [100, 400, 1600, 6400, 25600]


@pytest.mark.parametrize(
    ("name", "answers", "sizes", "bars"),
    [
        ("excel-sep.csv", {}, SIZES, 0),
        ("header-with-setting.csv", {}, SIZES, 5),
        ("hex-colour.csv", {}, SIZES, 0),
        ("loss-first.csv", {"n": "tokens"}, SIZES, 0),
        ("loss-val-loss.csv", {"risk": "val_loss"}, SIZES, 0),
        ("nan-std.csv", {}, SIZES, 4),
        ("r-table-subset.txt", {}, SIZES[1:], 0),
        ("records.json", {}, SIZES, 0),
        ("savetxt-rows.txt", {"transpose": True}, SIZES[:3], 0),
        ("std-error.csv", {}, SIZES, 5),
        ("tensorboard.csv", {"n": "Step", "risk": "Value"}, SIZES, 0),
        ("tensorboard.json", {"n": 1, "risk": 2}, SIZES, 0),
        ("test-mse-std.csv", {}, SIZES, 5),
        ("two-models.csv", {"series": "model=a"}, SIZES, 0),
    ],
)
def test_points_that_programs_write(name, answers, sizes, bars):
    path = FILES / f"points-{name}"
    if answers:
        with pytest.raises(Question) as asked:
            read_points(path)
        assert set(asked.value.choices) == set(answers)
    points = read_points(path, **answers)
    assert points.n.tolist() == sizes
    assert points.risk == pytest.approx(8 / np.sqrt(sizes))
    expected = np.where(np.arange(len(sizes)) < bars, points.risk / 10, np.nan)
    assert points.error == (pytest.approx(expected, nan_ok=True) if bars else None)


def test_the_other_files_of_points():
    with pytest.raises(ValueError, match=r"line 2 of 'mse': 'tensor\(0.8\)' is not a number"):
        read_points(FILES / "points-tensor-cells.csv")
    assert read_points(FILES / "points-two-models.csv", series="model=b").slope == pytest.approx(-1)
    assert read_points(FILES / "points-tokens-far.csv").n.tolist() == [2e9, 2e10, 2e11]


def test_spectra_that_programs_write():
    values = [12.5, 6.25, 3.5, 2.25, 1.5, 1.125, 0.75, 0.5, 0.25, 0.125, 0.0625, 1.2e-5]
    for name in "complex.npy", "complex-pandas.csv", "r-row.csv":
        assert read_spectrum(FILES / f"spectrum-{name}").tolist() == values
    with pytest.raises(ValueError, match=r"line 3.*1.0e\+03"):
        read_spectrum(FILES / "spectrum-matlab-scale.txt")
    for source in FILES / "spectrum-leading-zero.txt", pd.Series(values[:11]).to_csv(index=False).encode():
        with pytest.warns(UserWarning, match="0 at the top taken as pandas' header"):
            assert read_spectrum(source).tolist() == values[:11]
    assert read_spectrum(b"0\n0\n0.5").size == read_spectrum(b"0.0\n1.5\n0.5").size == 3


@pytest.mark.parametrize(("name", "zeros"), [("eigvalsh", 4), ("svd-low-rank", 20)])
def test_round_off_is_read_as_zero_and_stored_results_are_still_found(name, zeros):
    path = FILES / f"spectrum-{name}.txt"
    values, written = read_spectrum(path), np.loadtxt(path)
    assert np.count_nonzero(values == 0) == zeros
    assert np.array_equal(values[values != 0], written[values != 0])
    assert f"{zeros} of them round-off, taken as 0" in read_target(path)[1]
    digest = Problem.from_spectrum("diagonal", written).digest
    assert Problem.from_spectrum("diagonal", values).digest == digest
    values[-1] = 7.0
    assert Problem.from_spectrum("diagonal", values).values.max() == 7


def test_the_sentence_says_what_was_read():
    quadratic, diagonal = ps.Problem("quadratic", d=100), ps.Problem("diagonal", d=100)
    table = read_table(b"Run 7\nsamples,loss,val_loss\n100,0.1,0.8\n400,0.1,0.4", "runs.csv")
    points = read_points(table, risk="val_loss")
    assert points.describe(quadratic) == (
        "2 points from runs.csv: n from 'samples', divided by d; risk from 'val_loss'; no errors; "
        "not used: 'loss'; lines skipped: 'Run 7'"
    )
    assert "divided" not in points.describe(diagonal)
    assert (points.n_eff(quadratic).tolist(), points.n_eff(diagonal).tolist()) == ([1, 4], [100, 400])
    assert read_points(table, risk=2, axis="n_eff").n_eff(quadratic).tolist() == [100, 400]
    assert "n from column 0, taken as n_eff" in read_points(FRAME.to_numpy()).description
    assert read_target(FILES / "spectrum-complex-pandas.csv")[1] == (
        "12 values from spectrum-complex-pandas.csv, 'eigenvalue'; not used: 'cumulative'"
    )


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"n": "size"}, "no column 'size'.*'n', 'risk', 'error'"),
        ({"n": 3}, "no column 3"),
        ({"risk": 0}, "different"),
        ({"axis": "d"}, "axis must be"),
        ({"series": "a"}, "no series 'a'"),
    ],
)
def test_a_bad_answer_is_refused(answers, message):
    with pytest.raises(ValueError, match=message):
        read_points(FRAME, **answers)


def test_the_example_of_read_table():
    failed, tried = doctest.testmod(loading)
    assert (failed, tried > 0) == (0, True)


def test_the_slope_is_the_least_squares_one():
    n, risk = np.random.default_rng(0).lognormal(size=(2, 30))
    points = read_points(savetxt(np.c_[n, risk]))
    assert (points.slope, points.intercept) == pytest.approx(np.polyfit(np.log(n), np.log(risk), 1))


@settings(max_examples=300)
@given(
    values=st.lists(st.floats(1e-300, 1e300), min_size=2, max_size=8),
    separator=st.sampled_from(",;\t "),
    comma=st.booleans(),
    index=st.booleans(),
    header=st.booleans(),
    title=st.sampled_from(["", "My spectrum\n\n", "# run 12, d = 100\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
@example(
    values=[1e-05, 1e-05],
    separator=",",
    comma=False,
    index=True,
    header=False,
    title="",
    ending="\n",
    encoding="utf-8",
)
def test_a_saved_spectrum_is_read_exactly_or_called_ambiguous(
    values, separator, comma, index, header, title, ending, encoding
):
    options = {"sep": separator, "decimal": "," if comma else ".", "index": index, "header": header}
    text = title + pd.Series(values, name="value").to_csv(**options, lineterminator="\n")
    try:
        found = as_written(read_spectrum(text.replace("\n", ending).encode(encoding))).tolist()
    except ValueError as error:
        found = "ambiguous" if "ambiguous" in str(error) or "may be" in str(error) else error
    assert found == values or (comma and found == "ambiguous")


PIECES = [
    *"01259.,;\t \n\n\n\"'[]()#-e|",
    "nan",
    "inf",
    "1e999",
    "٣",
    "<b>",
    "n",
    "risk",
    "value",
    "0.5",
    "\r",
]


@pytest.mark.filterwarnings("ignore:.*taken as pandas")
@settings(max_examples=500)
@given(
    st.lists(st.sampled_from(PIECES), max_size=30).map(lambda pieces: "".join(pieces).encode())
    | st.binary()
    | st.builds(
        lambda at, junk: SPECTRA["npy"][:at] + junk + SPECTRA["npy"][at + len(junk) :],
        st.integers(6, 140),
        st.binary(max_size=3),
    )
)
def test_anything_gives_sound_numbers_or_a_short_refusal(content):
    for read in (read_spectrum, lambda content: read_points(content).risk):
        try:
            values, message = read(content), ""
        except Refusal as error:
            values, message = np.ones(1), str(error)
        assert values.size
        assert np.isfinite(values).all()
        assert (values >= -1e-5 * values.max()).all()
        assert len(message) < 400
        assert not message or any(word in message for word in ("line", "file", "value", "column"))
