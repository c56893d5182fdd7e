import json
import re
import subprocess
import sys

import cv2
import numpy as np
import pytest

import appliance
from appliance import IrispadError
from appliance.evaluation.caveats import Caveat
from appliance.model.folder import STARTER, load_model
from tests.support import ROOT, eye, fresh, write_image, write_video


def is_plain(value):
    return json.loads(json.dumps(value)) == value


def test_evaluate_returns_what_the_command_prints_and_each_trial(cli, dataset, model_dir, tmp_path, capfd):
    steps = []
    found = appliance.evaluate(
        str(dataset),
        str(model_dir),
        split="test 6",
        report=tmp_path / "r.html",
        save_scores=tmp_path / "s.csv",
        progress=lambda *it: steps.append(it),
    )
    assert (is_plain(found), steps[-1], capfd.readouterr()) == (True, ("Scoring", 6, 6), ("", ""))
    assert [each["subject"] for each in found.pop("trials")] == ["p6"] * 6
    assert [found] == cli("evaluate", dataset, "--model", model_dir, "--split", "test 6", "--json")
    assert appliance.evaluate(scores=tmp_path / "s.csv")["counts"] == found["counts"]
    with pytest.raises(IrispadError, match=r"already exists.*`force=True`"):
        appliance.evaluate(dataset, model_dir, report=tmp_path / "r.html")


def test_a_dict_of_models_is_compared_and_score_agrees(dataset, model_dir):
    found = appliance.evaluate([dataset], {"ours": model_dir, "starter": STARTER})
    assert {(each["system"], each["baseline"]) for each in found["differences"]} == {("starter", "ours")}
    scored = {each["path"]: each["score"] for each in appliance.score(dataset, model_dir)}
    trials = found["systems"][0]["trials"]
    assert (
        [each["score"] for each in trials] == [scored[each["path"].split("/")[-1]] for each in trials] != []
    )


def test_lists_are_mapped_by_dicts_and_an_unreadable_file_warns(dataset, model_dir, tmp_path):
    (tmp_path / "list.csv").write_text("6-0.png,0\n6-print.png,1\ngone.png,1\n".replace(",", ",x,"))
    how = {"column": {"path": 1, "label": 3}, "label": {0: "bona_fide", 1: "attack"}, "root": dataset.parent}
    with pytest.warns(UserWarning, match="1 file could not be read, .*gone.png"):
        found = appliance.evaluate(tmp_path / "list.csv", model_dir, **how)
    assert [each["attack"] for each in found["trials"]] == [False, True]


def test_score_takes_one_image_or_several(dataset, model_dir, tmp_path):
    listed = {each["path"]: each["score"] for each in appliance.score(dataset, model_dir)}
    files = [dataset.parent / "6-0.png", str(dataset.parent / "6-print.png")]
    assert [(each["path"], each["score"]) for each in appliance.score(iter(files), model_dir)] == [
        (str(files[0]), listed["6-0.png"]), (files[1], listed["6-print.png"]),
    ]  # fmt: skip
    tiff = write_image(tmp_path / "eye.TIF", cv2.imread(str(files[0]), cv2.IMREAD_GRAYSCALE))
    assert [each["score"] for each in appliance.score(tiff, model_dir)] == [listed["6-0.png"]]


@pytest.mark.parametrize(
    ("images", "cause"),
    [([], "nothing to score"), (None, "NoneType"), ([np.eye(9)], "path is needed.*ndarray")],
)
def test_score_says_what_it_needs(images, cause):
    with pytest.raises(IrispadError, match=cause):
        appliance.score(images)


def test_the_function_checks_and_remarks_as_the_command_does(cli, dataset, model_dir, capfd):
    for evaluate in (appliance.evaluate, lambda: cli("evaluate")):
        with pytest.raises(IrispadError, match="nothing to evaluate"):
            evaluate()
    appliance.evaluate([dataset, dataset], model_dir, split="test 6")
    assert "given more than once" in capfd.readouterr().err


def test_train_gives_the_commands_model(cli, dataset, tmp_path):
    found = appliance.train(dataset, str(tmp_path / "a"), method="bsif", scales=[6], bits=np.int64(4))
    flags = ("--method", "bsif", "--scales", 6, "--bits", 4, "--json")
    assert [found] == cli("train", dataset, *flags, "--out", tmp_path / "b")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"kernal": "rbf"}, "unknown field `kernal`"),
        ({"kernel": "cubic"}, "'cubic'.*kernel"),
        ({"epochs": 0}, ">= 1.*epochs"),
        ({"frozen": True, "epochs": 2}, "Leave out `epochs=2`"),
        ({"method": "bsif", "scales": [4]}, r"the scales are \[4\]"),
        ({"camera": {"bits": 99}}, "camera's settings.*bits"),
    ],
)
def test_a_wrong_option_is_named_before_any_work(dataset, tmp_path, options, cause):
    with pytest.raises(IrispadError, match=cause):
        appliance.train(dataset, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_commission_writes_a_model_and_returns_its_report(dataset, tmp_path):
    clip = write_video(tmp_path / "ann.mkv", (fresh(eye(20).image, number) for number in range(3)))
    with pytest.raises(IrispadError, match="allow_thin"):
        appliance.commission(clip, tmp_path / "model")
    found = appliance.commission(clip, tmp_path / "model", allow_thin=True)
    assert (is_plain(found), found["people"], found["model"]) == (True, 1, load_model(tmp_path / "model").id)
    # The video named nobody, so the model cannot say that this is someone else.
    (tmp_path / "list.csv").write_text("path,label,subject\n6-0.png,live,ann\n")
    results = appliance.evaluate(tmp_path / "list.csv", tmp_path / "model", root=dataset.parent)
    assert results["stamps"] == [Caveat.UNNAMED_SUBJECTS]


@pytest.mark.slow
def test_the_manuals_example_runs_as_a_script_and_leaves_the_environment_alone(dataset, tmp_path):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/notebooks.md").read_text(), re.DOTALL)[1]
    for file in dataset.parent.iterdir():
        (tmp_path / file.name).symlink_to(file)
    (tmp_path / "example.py").write_text(example + "import sys; assert 'appliance.cli' not in sys.modules")
    result = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, "bpcer" in result.stdout) == (0, True), result.stderr
