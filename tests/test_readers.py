import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from phasescope.readers import read_points, read_spectrum

VALUES = [1250.5, 0.5, 0.25, 1e-05]
N, RISK, ERROR = [10, 100, 1000, 10000], [0.5, 0.05, 0.005, 0.0005], [0.1, 0.01, 0.001, 0.0]


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def savetxt(array, **options):
    file = io.BytesIO()
    np.savetxt(file, array, **options)
    return file.getvalue()


def encoded(content):
    return content if isinstance(content, bytes) else content.encode()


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
    "labels": "run #1,1250.5\nrun #2,0.5\nrun #3,0.25\nrun #4,1e-5",
    "named among others": "share,eigenvalue\n0.9,1250.5\n0.1,0.5\n0,0.25\n0,1e-5",
    "markdown": "```\n| i | s |\n|---|---|\n| 1 | 1250.5 |\n| 2 | 0.5 |\n| 3 | 0.25 |\n| 4 | 1e-5 |\n```",
    "fortran": " 1.2505D+03\n 5.0D-01\n 2.5D-01\n 1.0D-05",
    "other digits": "１２５０．５\n٠.٥\n0.25\n1e−5",
    "pandas": pd.Series(VALUES).to_csv(),
    "pandas without index": pd.Series(VALUES).to_csv(index=False),
    "pandas sorted": pd.Series(VALUES, index=[7, 2, 0, 5], name="x").to_csv(),
    "pandas printed": str(pd.Series(VALUES)),
    "savetxt": savetxt(np.c_[1:5, VALUES], header="rank, value"),
    "list": f"values = {VALUES}",
    "list of scalars": repr(list(np.array(VALUES))),
    "list over lines": "[\n  1250.5,\n  0.5, 0.25,\n  1e-5,\n]",
    "array": repr(np.array(VALUES)),
    "printed column": str(np.array(VALUES)[:, None]),
    "tensor": "tensor([1250.5, 0.5, 0.25, 1e-5], dtype=torch.float64)",
    "npy": npy(np.array(VALUES, ">f8")),
    "npy column": npy(np.array(VALUES)[:, None]),
    "npy with index": npy(np.asfortranarray(np.c_[0:4, VALUES])),
}


@pytest.mark.parametrize("name", SPECTRA)
def test_a_spectrum_as_people_save_it(name):
    assert read_spectrum(encoded(SPECTRA[name])).tolist() == VALUES


BAD_SPECTRA = [
    ("", "no column of numbers"),
    ("value\n\n1\n-2\n", "line 4.*negative.*'-2'"),
    ("nan\n1\n2", "line 1.*finite"),
    ("1\n1e999\n2", "line 2.*finite"),
    ("1, 2, inf, 3", "line 1, value 3.*finite"),
    ("[1,\n 2,\n -3]", "line 3, value 3.*negative"),
    ("value\n#DIV/0!\n1\n2", "line 2.*not a number"),
    ("value\nabout 3.5\n1\n2", "line 2.*not a number"),
    ("1.2.3\n1\n2", "line 1.*not a number"),
    ("1\n<b>2</b>\n3", "line 2.*not a number"),
    ("1\n10²\n3", "line 2.*not a number"),
    ("i,value\n1,\n2,0.5\n3,0.2", "line 2.*missing"),
    (pd.Series([np.nan, 2.0, 1.0], name="s").to_csv(index=False), "line 2"),
    ("index,value\n1,\n2,\n", "values are missing"),
    ("1,5\n2,3\n3,1", "line 1.*index and a value.*decimal comma"),
    ("5,250\n2,125\n1,500", "line 1.*ambiguous; write 5250 or 5.250"),
    ("a;b\n1;0,5\n2;0.25", "line 2.*decimal comma among decimal points"),
    ("0\n0.1\n0.2", "line 1.*header or a value"),
    ("11\n" + "0.5\n" * 11, "line 1.*header or a value"),
    ("0.5,0.1\n0.2,0.3\n0.1,0.7", "2 series"),
    ("i,s\n1,0.5\n2,0,25\n3,0.1", "line 3 has 3 columns"),
    (repr(np.ones(2000)), "left out"),
    ("[1, 2, 3", "closing bracket"),
    ("0\n0\n0", "no value above 0"),
    (b"PK\x03\x04\x14\x00\x06\x00", "not text"),
    (npy(np.array([1, {}], object)), "real numbers"),
    (npy(np.ones((9, 9))), r"shape \(9, 9\)"),
    (npy(np.ones(9))[:-1], "cut short"),
    (npy(np.array([1, -1])), "value 2.*negative"),
]


@pytest.mark.parametrize(("content", "message"), BAD_SPECTRA, ids=range(len(BAD_SPECTRA)))
def test_a_bad_spectrum_is_refused_with_its_cause(content, message):
    with pytest.raises(ValueError, match=message):
        read_spectrum(encoded(content))


@pytest.mark.parametrize("separator", ",; \t")
def test_a_long_table_is_read_like_a_short_one(separator):
    values = np.random.default_rng(0).random(1000)
    lines = pd.DataFrame({"rank": range(1, 1001), "x": values}).to_csv(sep=separator).splitlines()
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
    "unknown names": (FRAME[["n", "risk"]].to_csv(header=["x", "y"], index=False), None, False),
    "error as risk": (FRAME[["n", "risk"]].to_csv(header=["n", "error"], index=False), "n", False),
    "seed is no error": (FRAME.to_csv(header=["n", "risk", "seed"], index=False), "n", False),
    "empty errors": (FRAME.assign(error=np.nan).to_csv(index=False), "n", False),
    "bare": (FRAME.to_csv(header=False, index=False), None, True),
    "bare with index": (FRAME[["n", "risk"]].to_csv(header=False), None, False),
    "thousands": ("n\trisk\n10\t0.5\n100\t0.05\n1,000\t0.005\n10,000\t0.0005", "n", False),
    "rows": (FRAME.T.to_csv(header=False), "n", True),
    "savetxt": (savetxt(FRAME, header="n_eff risk err", delimiter=","), "n_eff", True),
    "pairs": (repr(list(zip(N, RISK, strict=True))), None, False),
    "two lists": (repr([N, RISK]), None, False),
    "npy": (npy(FRAME.to_numpy()), None, True),
    "npy rows": (npy(np.array([N, RISK])), None, False),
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
        ("n,risk\n10,0.5\n20,0", "line 3.*above 0"),
        ("n,risk,err\n10,0.5,1\n20,0.1,-1", "line 3.*negative"),
        ("n,risk\n10\n20,0.1\n30,0.1", "line 2.*missing"),
        ("n,risk\n10,0.5\n1,000,0.1\n30,0.1", "line 3 has 3 columns"),
        ("n,train,test\n10,0.5,0.6\n20,0.1,0.2", "unclear"),
        ("1,10,0.5\n2,20,0.2\n3,30,0.1", "unclear"),
        ("log n,log risk\n1,0.5\n2,0.1", "logarithms"),
    ],
)
def test_bad_points_are_refused_with_their_cause(content, message):
    with pytest.raises(ValueError, match=message):
        read_points(content.encode())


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
def test_a_saved_spectrum_is_read_exactly_or_called_ambiguous(
    values, separator, comma, index, header, title, ending, encoding
):
    options = {"sep": separator, "decimal": "," if comma else ".", "index": index, "header": header}
    text = title + pd.Series(values, name="value").to_csv(**options, lineterminator="\n")
    try:
        found = read_spectrum(text.replace("\n", ending).encode(encoding)).tolist()
    except ValueError as error:
        found = "ambiguous" if "ambiguous" in str(error) or "may be" in str(error) else error
    reads_as_comma = separator == "," and index and not header and "." not in text  # such as 0,1e-05
    assert found == values or ((comma or reads_as_comma) and found == "ambiguous")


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
        except ValueError as error:
            values, message = np.ones(1), str(error)
        assert values.size
        assert np.isfinite(values).all()
        assert (values >= 0).all()
        assert len(message) < 400
        assert not message or any(word in message for word in ("line", "file", "value", "column"))
