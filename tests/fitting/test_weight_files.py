"""Weights as people save them, and the two commands."""

import io
import json
import pickle
import zipfile

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save

import phasescope as ps
from command_line import attempt, frame, refusal, strict_json
from phasescope.readers import Question

W = np.random.default_rng(0).standard_normal((6, 12))


def written(write, *arguments, **named):
    write(buffer := io.BytesIO(), *arguments, **named)
    return buffer.getvalue()


def raw_tensor(dtype, shape, data):
    header = json.dumps({"w": {"dtype": dtype, "shape": shape, "data_offsets": [0, len(data)]}}).encode()
    return len(header).to_bytes(8, "little") + header + data


FILES = {
    "npy": written(np.save, np.asfortranarray(W)),
    "npz": written(np.savez_compressed, w=W),
    "safetensors": save({"w": W}),
    "savetxt": written(np.savetxt, W, header="weights after training"),
    "pandas": pd.DataFrame(W).to_csv().encode(),
    "no index": pd.DataFrame(W).to_csv(index=False).encode(),
    "decimal commas": pd.DataFrame(W).to_csv(sep=";", decimal=",", header=False, index=False).encode(),
    "json": json.dumps(W.tolist()).encode(),
}


@pytest.mark.parametrize("data", FILES.values(), ids=FILES)
def test_every_format_gives_the_same_matrix(data):
    weights = ps.read_weights(data)
    assert np.array_equal(weights, W)
    assert "6 hidden units (rows) by 12 inputs (columns)" in weights.description


def test_half_precision_is_read_and_integers_are_refused():
    assert np.array_equal(ps.read_weights(save({"w": W.astype(np.float16)})), W.astype(np.float16))
    assert ps.read_weights(raw_tensor("BF16", [2], b"\x80\x3f\x20\xc0")).values.tolist() == [1, -2.5]
    with pytest.raises(ps.Refusal, match="got 'I8'"):
        ps.read_weights(raw_tensor("I8", [2], b"\1\2"))


@pytest.mark.parametrize("data", [save({"w": W, "bias": W[0]}), written(np.savez, bias=W[0], w=W)])
def test_a_tensor_is_chosen_by_name_and_never_guessed(data):
    for name in None, "W":
        with pytest.raises(Question) as asked:
            ps.read_weights(data, name)
        assert asked.value.choices == {"tensor": ("bias", "w")}
    assert np.array_equal(ps.read_weights(data, "w", transpose=True), W.T)


def test_a_column_or_a_row_holds_eigenvalues():
    values = np.linspace(3, 0.5, 12)
    for data in pd.DataFrame({"eigenvalue": values}).to_csv().encode(), written(np.savetxt, [values]):
        weights = ps.read_weights(data)
        assert np.array_equal(weights, values)
        assert weights.description.startswith("12 eigenvalues from")


def torch_file(file):
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model/data.pkl", pickle.dumps(W))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pickle.dumps(W), "is a pickle"),
        (written(torch_file), "is a pickle"),
        (written(np.save, np.array({"w": W})), "cannot be read"),
        (written(np.savez, w=np.array({"w": W})), "cannot be read"),
        (FILES["safetensors"][:-8], "cannot be read"),
        (written(np.savez_compressed, w=np.zeros(7_000_000)), "too large once unpacked"),
        (save({"w": np.ones((3, 3, 3))}), r"shape \(3, 3, 3\)"),
        (written(np.savetxt, np.where(W[2, 3] == W, np.nan, W)), "line 3: 'nan' is missing"),
        (b"1,2,3,4,5,6,7,8,9,10\n5,2,3,4,5,6,7,8,9,10\n3,(0.5),3,4,5,6,7,8,9,10", "meant as negative"),
    ],
    ids=range(9),
)
def test_a_bad_file_is_refused(data, message):
    with pytest.raises(ps.Refusal, match=message):
        ps.read_weights(data)


def test_the_diagnose_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = ps.simulate(ps.Problem("quadratic", d=50), 100, 0.1, seeds=4)
    weights = np.diag(np.sqrt(50 * run.eigenvalues[0]))
    (tmp_path / "model.safetensors").write_bytes(save({"hidden": weights, "other": W}))
    assert "set --tensor to one of 'hidden', 'other'" in refusal("diagnose model.safetensors --n 5000")
    assert "--n" in refusal("diagnose model.safetensors")
    found = strict_json("diagnose model.safetensors --tensor hidden --n 5000 --weight-decay 0.1")
    assert (found["adequate"], found["phase"], found["weight_decay"]) == (True, "VIa", 0.1)
    assert found["risk_low"] < found["risk"] == pytest.approx(run.risks[0], rel=0.15)

    np.savetxt("zero.csv", np.zeros((12, 12)))
    assert strict_json("diagnose zero.csv --n 100")["risk"] is None
    assert frame("diagnose zero.csv --n 100 --spectrum").eigenvalue.tolist() == [0] * 12
    assert "input" in refusal("diagnose zero.csv --n 100 -o zero.csv")


def test_the_fit_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    curve = ps.solve(ps.Problem("quadratic", 50, 1.4, 0.2), [30, 60, 100, 300, 3000], 0.1)
    pd.DataFrame({"n": 50 * curve.n_eff, "loss": 0.01, "val_loss": curve.risk})[:4].to_csv(
        "c.csv", index=False
    )
    assert "--points-risk" in refusal("fit c.csv --d 50")
    line = "fit c.csv --d 50 --weight-decay 0.1 --points-risk val_loss"
    outcome = attempt(f"{line} --json")
    assert "divided by d" in outcome.err
    assert json.loads(outcome.out)["gamma"] == pytest.approx(1.4, rel=1e-3)
    assert frame(f"{line} --predict 3000").risk[0] == pytest.approx(curve.risk[-1], rel=1e-3)
