import csv
import shutil
import signal
import subprocess
import time
from importlib.util import find_spec

import numpy as np
import pytest

from appliance.client import Client
from appliance.detector import Detector
from appliance.errors import IrispadError
from appliance.evaluation.caveats import Caveat
from appliance.model.folder import load_model
from appliance.sources.images import read_image
from tests.service.rig import PATIENCE, worker
from tests.support import eye, fresh, irispad, running, write_video

tuned = pytest.mark.skipif(not find_spec("torch"), reason="fine-tuning needs the `train` extra")
slow = pytest.mark.slow
PAPER = "--method paper --weights WEIGHTS"


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.mark.parametrize(
    "flags",
    [
        "--frozen",
        "--frozen --fusion score --kernel poly --channels retinex",
        "--frozen --fusion softmax",
        "--method bsif --scales 5,14 --bits 6",
        f"{PAPER} --frozen --region whole --kernel linear --channels gray",
        pytest.param(
            f"{PAPER} --epochs 8 --batch 6 --learning-rate 0.03 "
            "--backbone vgg19 --region inner --fusion softmax",
            marks=tuned,
        ),
        pytest.param("--epochs 1 --kernel rbf --components 8", marks=[tuned, slow]),
        pytest.param(f"{PAPER} --epochs 1", marks=[tuned, slow]),
        pytest.param(f"{PAPER} --epochs 1 --fusion score", marks=[tuned, slow]),
        pytest.param("--frozen --region outer", marks=slow),
        pytest.param("--method bsif", marks=slow),
    ],
)
def test_every_variant_scores_in_the_worker_as_it_did_in_training(
    cli, dataset, glaring_dataset, tiny_vgg, tmp_path, run_dir, flags
):
    # Neither a tiny network nor BSIF can learn the simulator's attacks from six people.
    dataset = glaring_dataset if "WEIGHTS" in flags or "bsif" in flags else dataset
    arguments = [tiny_vgg if flag == "WEIGHTS" else flag for flag in flags.split()]
    (results,) = cli(
        "train", dataset, *arguments, "--protocol", "splits", "--out", tmp_path / "out", "--json"
    )
    assert (list(results["by_split"]), [path.name for path in tmp_path.iterdir()]) == (
        ["test 6", "test 7"],
        ["out"],
    )
    assert results["auroc"] > 0.8
    with worker(run_dir, tmp_path / "out/model"), Client() as client:
        for row in rows_of(tmp_path / "out/scores.csv"):
            score = client.check(read_image(dataset.parent / row["path"]), timeout=PATIENCE).score
            assert score == (pytest.approx(float(row["score"]), abs=1e-4) if row["score"] else None)


@pytest.mark.parametrize(
    ("protocol", "tests", "images"),
    [
        ("k-fold --folds 4", ["fold 1", "fold 2", "fold 3", "fold 4"], 48),
        ("leave-sensor-out", ["without A", "without B"], 48),
        ("leave-species-out", ["without artificial_eye", "without print", "without textured_lens"], 36),
    ],
)
def test_protocols_report_each_test(cli, dataset, tmp_path, protocol, tests, images):
    flags = ("--frozen", "--kernel", "rbf", "--out", tmp_path / "out", "--json")
    (results,) = cli("train", dataset, "--protocol", *protocol.split(), *flags)
    assert (list(results["by_split"]), results["images"], results["stamps"]) == (tests, images, [])
    (again,) = cli("evaluate", "--scores", tmp_path / "out/scores.csv", "--json")
    assert again["by_split"] == results["by_split"]
    if protocol == "leave-species-out":
        assert [f"without {each['worst_species']}" for each in results["by_split"].values()] == tests


@slow
def test_the_papers_table_has_every_row_for_every_channel_kind(cli, dataset, tmp_path):
    printed = cli("train", dataset, "--frozen", "--protocol", "table", "--out", tmp_path / "out")
    assert len(list((tmp_path / "out").glob("scores-*.csv"))) == 24
    assert [len(line.split("/")) for line in printed.splitlines() if line.startswith("score fusion")] == [
        7,
        7,
    ]


def test_cached_features_are_not_computed_again_even_after_a_cut(cli, dataset, tmp_path, monkeypatch):
    command = (
        "train",
        dataset,
        "--frozen",
        "--cache",
        tmp_path / "cache",
        "--out",
        tmp_path / "out",
        "--force",
        "--json",
    )
    first = cli(*command)
    (path,) = (tmp_path / "cache").glob("*.features")
    whole = path.read_bytes()
    path.write_bytes(whole[:-2000])
    assert (cli(*command), path.read_bytes()) == (first, whole)
    monkeypatch.setattr("appliance.learning.methods.vgg.Vgg._start", None)
    assert cli(*command, "--kernel", "poly")[0]["choices"][0]["kernel"] == "poly"


@tuned
@slow
def test_a_killed_training_goes_on_to_the_same_model(dataset, tmp_path):
    command = ("train", dataset, "--epochs", 40, "--region", "whole", "--json", "--out")
    with running(*command, tmp_path / "a", stderr=subprocess.DEVNULL) as process:
        while not list(tmp_path.glob(".a.unfinished/*.pt")):
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGKILL)
    resumed = irispad(*command, tmp_path / "a", timeout=300)
    assert ("Resuming" in resumed.stderr, resumed.stdout) == (
        True,
        irispad(*command, tmp_path / "b", timeout=300).stdout,
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (("p6,A,test", "P0,A,test"), "--protocol splits", "1 test subjects were also in the training set"),
        (("6-0.png", "0-0.png"), "--protocol splits", "0-0.png was among the training images"),
        (("0-print.png", "0-0.png"), "", "both as bona fide and as an attack"),
        ((",attack,", ",live,"), "", "0 with attacks.*commission"),
        (("train", "first"), "", "no split is called train: there are first, test 6"),
        (("png", "tif"), "", "no image could be read.*root=DIR"),
        (("", ""), "--bits 5", "bits does not go with the method compact"),
        (("", ""), "--epochs 5", "epochs does not go with a frozen network"),
        (("", ""), "--allow-subject-overlap", "needs a protocol"),
        (("", ""), "--protocol splits --folds 3", "folds are for k-fold"),
        (("", ""), "--label print=skip", "label print was given a meaning, but no row has it.*attack, live"),
        (("p0,A,train", "p0,A,"), "", "names no split for 0-0.png"),
    ],
)
def test_what_would_mislead_is_refused(cli, dataset, tmp_path, change, flags, cause):
    (tmp_path / "list.csv").write_text(dataset.read_text().replace(*change))
    with pytest.raises(IrispadError, match=cause):
        cli(
            "train",
            tmp_path / "list.csv",
            "--root",
            dataset.parent,
            "--frozen",
            *flags.split(),
            "--out",
            tmp_path / "out",
        )
    assert [path.name for path in tmp_path.iterdir()] == ["list.csv"]


def test_validation_ranks_bsifs_scales_and_the_vote_is_the_score(cli, dataset, tmp_path):
    (tmp_path / "list.csv").write_text(
        dataset.read_text().replace("test 6", "validation") + "\ngone.png,live,,,,train"
    )
    flags = ("--root", dataset.parent, "--method", "bsif", "--scales", "3,5,10,14", "--bits", 5)
    flags += ("--locator", "edges")  # so that it has no network
    (found,) = cli("train", tmp_path / "list.csv", *flags, "--out", tmp_path / "model", "--json")
    assert (found["validated_on"], list(found["accuracy_by_ensemble_size"])) == (
        "6 validation images",
        [*"1234"],
    )
    assert list(found["accuracy_by_scale"].values()) == sorted(
        found["accuracy_by_scale"].values(), reverse=True
    )
    assert "gone.png does not exist" in found["unreadable"][0]
    with Detector(load_model(tmp_path / "model")) as detector:
        scores = {detector.check(path).score for path in dataset.parent.glob("[67]-*.png")}
    assert {0} < scores <= {None, 0, 0.25, 0.5, 0.75, 1}
    assert "No engine is needed" in cli("build-engine", tmp_path / "model")
    with pytest.raises(IrispadError, match="cannot be commissioned"):
        cli("commission", dataset, "--base", tmp_path / "model", "--out", tmp_path / "other")

    cli("features", dataset, "--model", tmp_path / "model", "--out", tmp_path / "raw")
    histograms = np.load(tmp_path / "raw/bsif_14.npy")
    assert (histograms.shape, histograms.std(axis=1)) == ((48, 32), pytest.approx(1, abs=1e-4))


def test_a_trained_compact_model_can_be_commissioned_and_remembers_both_sets(cli, dataset, tmp_path):
    clip = write_video(tmp_path / "ann.mkv", (fresh(eye(20).image, number) for number in range(3)))
    cli("train", dataset, "--frozen", "--out", tmp_path / "base")
    cli("commission", clip, "--allow-thin", "--base", tmp_path / "base", "--out", tmp_path / "site")
    assert len(load_model(tmp_path / "site").fingerprints.images) == 36 + 3


def test_exported_features_are_the_models_own_row_for_row(cli, dataset, model, tmp_path):
    long = write_video(tmp_path / "long.mkv", (fresh(eye().close_up().image, number) for number in range(70)))
    (tmp_path / "list.csv").write_text(
        f"path,label\n{long},live\n{dataset.parent}/1-textured_lens.png,attack"
    )
    cli("features", tmp_path / "list.csv", "--model", model.folder, "--out", tmp_path / "raw")
    rows = rows_of(tmp_path / "raw/index.csv")
    assert [int(row["frame"]) for row in rows] == [*range(0, 70, 4), 0]
    features = {path.stem: np.load(path) for path in (tmp_path / "raw").glob("*.npy")}
    with Detector(model) as detector:
        expected = detector.check(dataset.parent / "1-textured_lens.png").score
    assert model.classifier.scores(features)[int(rows[-1]["row"])] == pytest.approx(expected, abs=1e-5)


def test_a_protocol_counts_as_evaluate_does_and_its_scores_keep_the_caveats(cli, dataset, tmp_path):
    shutil.copy(dataset.parent / "7-0.png", tmp_path / "copy.png")
    rows = f"\n{tmp_path}/copy.png,live,,p7,B,test 7\ngone.png,live,,p7,B,test 7"
    (listed := tmp_path / "list.csv").write_text(dataset.read_text().replace("test 6", "validation") + rows)
    common = (listed, "--root", dataset.parent, "--no-quality-gate", "--json")
    (trained,) = cli("train", *common, "--frozen", "--protocol", "splits", "--out", tmp_path / "a", status=2)
    (tested,) = cli("evaluate", *common, "--model", tmp_path / "a/model", status=2)
    (again,) = cli("evaluate", "--scores", tmp_path / "a/scores.csv", "--json")
    assert (trained["images"], list(trained["by_split"])) == (7, ["test 7", "validation"])
    assert trained["counts"] == tested["counts"] == again["counts"]
    assert again["stamps"] == [Caveat.NO_GATE, Caveat.UNREADABLE]

    flags = ("--frozen", "--kernel", "rbf", "--protocol", "k-fold", "--folds", 2, "--out", tmp_path / "b")
    (folded,) = cli("train", *common, *flags, status=2)
    assert (folded["images"], Caveat.REPEATS in folded["stamps"]) == (48, True)


@tuned
@slow
def test_the_cache_keeps_networks_and_never_pairs_one_with_anothers_features(cli, dataset, tmp_path):
    cache = tmp_path / "cache"
    flags = ("--epochs", 1, "--region", "whole", "--cache", cache, "--out")
    cli("train", dataset, "--protocol", "k-fold", "--folds", 2, *flags, tmp_path / "folds")
    assert len(list(cache.glob("*.network.npz"))) == 2
    shutil.rmtree(cache)
    first = cli("train", dataset, *flags, tmp_path / "a", "--json")
    (network,), (features,) = cache.glob("*.network.npz"), cache.glob("*.features")
    network.unlink()
    features.write_bytes(features.read_bytes()[:-400] + bytes(400))
    assert cli("train", dataset, *flags, tmp_path / "b", "--json") == first


def test_the_threshold_is_set_on_subjects_left_out_unless_the_papers_is_asked_for(cli, dataset, tmp_path):
    # Six people are too few to learn faint prints from, and a threshold is never set above 0.
    rows = [row for row in dataset.read_text().splitlines() if ",print," not in row]
    (easy := tmp_path / "easy.csv").write_text("\n".join(rows))
    recipe = ("--frozen", "--kernel", "linear", "--components", 8)
    flags = ("train", easy, "--root", dataset.parent, *recipe, "--json", "--out")
    (strict,) = cli(*flags, tmp_path / "strict", "--target-bpcer", 0.2)
    (papers,) = cli(*flags, tmp_path / "papers", "--papers-threshold")
    thresholds = [load_model(tmp_path / name).classifier.spec.threshold for name in ("strict", "papers")]
    assert thresholds[0] == strict["calibration"]["threshold"] < thresholds[1] == 0
    assert (strict["calibration"]["subjects"], "calibration" in papers) == (6, False)
