import csv
import shutil
from html.parser import HTMLParser

import cv2
import pytest

from appliance.errors import IrispadError
from appliance.simulation.clips import volunteer
from tests.service.rig import EMPTY, LIVE, PRINT
from tests.support import irispad, json_lines, write_image

RAW = "0,0.1,live\n0,0.6,live\n0,-1,live\n1,0.4,print\n1,0.5,lens\n1,-1,lens\n"


def test_livdets_published_scores_give_the_published_counts(cli, samples):
    (found,) = cli("evaluate", "--scores", samples / "scores/livdet2025_task3_dnetpad.csv", "--json")
    counts = {"live": found["counts"]["bpcer"], **found["counts"]["apcer_by_species"]}
    assert {name: (rate["errors"], rate["total"]) for name, rate in counts.items()} == {
        "live": (38, 500), "high_quality": (67, 448), "pixelated": (21, 96),
    }  # fmt: skip
    assert (found["apcer"], round(found["auroc"], 4)) == (21 / 96, 0.9645)


@pytest.mark.parametrize(
    "text",
    [
        RAW,
        "\ufeff\n" + RAW.replace("\n", "\r\n\r\n"),
        RAW.replace(",", ";").replace(".", ","),
        "Our run\nLabel,Score,Description\n" + RAW,
        RAW.replace("-1,lens", "-1,Lens"),
        RAW.replace("0,", "BONA FIDE,").replace("\n1,", "\nSpoof,"),
    ],
)
def test_scores_read_the_same_however_they_were_saved(cli, tmp_path, text):
    (tmp_path / "scores.csv").write_bytes(text.encode())
    (found,) = cli("evaluate", "--scores", tmp_path / "scores.csv", "--json")
    assert (found["bpcer"], found["bpnrr"], found["apcer_by_species"]) == (
        2 / 3,
        1 / 3,
        {"lens": 0, "print": 1},
    )


@pytest.mark.parametrize(
    ("bad", "cause"), [("nan", "from 0 to 1"), ("60", "from 0 to 1"), ("", "not a number")]
)
def test_a_score_that_is_none_names_its_line(cli, tmp_path, bad, cause):
    (tmp_path / "scores.csv").write_text(RAW.replace("0.6", bad))
    with pytest.raises(IrispadError, match=f"line 2: .*{cause}"):
        cli("evaluate", "--scores", tmp_path / "scores.csv")


def test_a_livdet_entrys_output_takes_its_labels_from_a_list(cli, tmp_path):
    (tmp_path / "list.csv").write_text("path,label\nreal/1.png,live\nfake/1.png,attack\n")
    (tmp_path / "output.csv").write_text(
        "index,filename,score\n0,C:\\fake\\1.png,0.9\n1,C:\\real\\1.png,0.7\n"
    )
    (found,) = cli(
        "evaluate", tmp_path / "list.csv", "--scores", tmp_path / "output.csv", "--threshold", 0.8, "--json"
    )
    assert (found["bpcer"], found["apcer"]) == (0, 0)
    for output, cause in {
        "0,1.png,0.9\n1,1.png,0.7\n": "line 2: an earlier row gives 1.png another score",
        "0,a/real/1.png,0.9\n1,b/real/1.png,0.7\n": "has 2 scores for",
        "0,1.png,0.9\n": "one score that fits both",
        "0,fake/1.png,0.9\n1,other/1.png,0.7\n": "has 0 scores for .*real",
        "name,score\n": "Start it with the line filename,score.?$",
    }.items():
        (tmp_path / "output.csv").write_text(output)
        with pytest.raises(IrispadError, match=cause):
            cli("evaluate", tmp_path / "list.csv", "--scores", tmp_path / "output.csv")
    (tmp_path / "output.csv").write_text("0,fake/1.png,0.9\n1,real/1.png,0.7\n2,real/2.png,0.7\n")
    assert "for no image" in cli("evaluate", tmp_path / "list.csv", "--scores", tmp_path / "output.csv")


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("label,score\n-1,0.1\n1,0.9", "", "line 2: the label is '-1'"),
        ("0,0.9\n1,0.1", "--label 0=attack", "line 2: the label is '1'"),
        ("0,0,12\n1,0,57", "", "line 1: the score may be 0.12"),
        (RAW, "--split test", "no row is in the split test"),
    ],
)
def test_an_ambiguous_score_file_names_the_cause(cli, tmp_path, text, flags, cause):
    (tmp_path / "scores.csv").write_text(text)
    with pytest.raises(IrispadError, match=cause):
        cli("evaluate", "--scores", tmp_path / "scores.csv", *flags.split())


def test_mapped_labels_name_species_and_training_rows_are_no_test(cli, tmp_path):
    (tmp_path / "s.csv").write_text("label,score,split\n-1,0.9,train\n-1,0.1,test\nprint,0.2,Test\n")
    labels = ("--label", "-1=live", "--label", "print=attack")
    (found,) = cli("evaluate", "--scores", tmp_path / "s.csv", *labels, "--json")
    assert (found["bpcer"], found["apcer_by_species"]) == (0, {"print": 1})
    assert {name: each["bpcer"] for name, each in found["by_split"].items()} == {"test": 0, "train": 1}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_and_unreadable_files_are_listed_and_counted(model_dir, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    passed, species = "=cmd|<script>.png", "@<b>$\\x$"
    for name, image in ((passed, LIVE), ("print.png", PRINT), ("live.png", LIVE ^ 1), ("wall.png", EMPTY)):
        write_image(tmp_path / name, image)
    rows = f"{passed},attack,{species},A\nprint.png,attack,print,B\n"
    rows += "live.png,live,,A\nwall.png,live,,B\n<i>.png,attack,,B"
    (tmp_path / "list.csv").write_text("path,label,species,sensor\n" + rows)
    result = irispad(
        "evaluate", "list.csv", "--model", model_dir, "--json", "--report", "r.html", "--save-scores", "s.csv"
    )
    (found,) = json_lines(result)
    assert (result.returncode, found["unreadable"], found["images"]) == (2, ["<i>.png does not exist"], 4)
    assert (found["apcer"], found["apcer_pooled"], found["bpcer"], found["by_sensor"]["B"]["bpnrr"]) == (
        1,
        0.5,
        0.5,
        1,
    )

    page = Page((tmp_path / "r.html").read_text())
    assert not page.tags & {"script", "b", "i", "link"}
    assert [source[:5] for source in page.sources] == ["data:"] * 2
    assert all(words in page.text for words in (passed, species, "<i>.png does not exist", "no_iris"))
    first = next(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert (first["path"], first["species"]) == (f"'{passed}", f"'{species}")


def test_without_the_gate_a_poor_image_is_scored(cli, model_dir, tmp_path):
    write_image(tmp_path / "bona_fide/small.png", cv2.resize(LIVE, None, fx=0.4, fy=0.4))
    (gated,), (lifted,) = (
        cli("evaluate", tmp_path, "--model", model_dir, "--json", *flag)
        for flag in ((), ["--no-quality-gate"])
    )
    assert (gated["bpnrr"], lifted["bpnrr"], "gate was off" in lifted["stamps"][-1]) == (1, 0, True)


def test_what_a_model_was_fitted_on_cannot_test_it(cli, dataset, model_dir, tmp_path):
    write_image(tmp_path / "renamed/bona_fide/zed/copy.bmp", next(volunteer(0, 0, 3)))
    with pytest.raises(IrispadError, match=r"copy\.bmp was among the training images"):
        cli("evaluate", tmp_path / "renamed", "--model", model_dir, "--allow-subject-overlap")

    cli("train", dataset, "--frozen", "--out", tmp_path / "model")
    (found,) = cli("evaluate", dataset, "--model", tmp_path / "model", "--json")
    assert (found["images"], found["stamps"]) == (12, [])
    (tmp_path / "again/bona_fide/P0").mkdir(parents=True)
    shutil.copy(dataset.parent / "7-0.png", tmp_path / "again/bona_fide/P0")
    with pytest.raises(IrispadError, match=r"such as P0.*allow_subject_overlap"):
        cli("evaluate", tmp_path / "again", "--model", tmp_path / "model")
    cli(
        "evaluate",
        tmp_path / "again",
        "--model",
        tmp_path / "model",
        "--allow-subject-overlap",
        "--report",
        tmp_path / "r.html",
    )
    assert "Not subject-disjoint" in Page((tmp_path / "r.html").read_text()).text


def test_child_processes_score_as_one_process_does(cli, dataset, model_dir, monkeypatch):
    alone = cli("evaluate", dataset, "--model", model_dir, "--json")
    monkeypatch.setattr("appliance.datasets.parallel._is_worth_processes", lambda _, done, left: done == 2)
    assert cli("evaluate", dataset, "--model", model_dir, "--json") == alone


def test_no_output_replaces_an_input(cli, tmp_path):
    (scores := tmp_path / "scores.csv").write_text(RAW)
    with pytest.raises(IrispadError, match="given twice"):
        cli("evaluate", "--scores", scores, "--save-scores", scores, "--force")


def test_a_label_may_be_of_any_one_score_file_but_must_be_of_some(cli, tmp_path):
    for name, label in (("a", "attack"), ("b", "fake")):
        (tmp_path / name).write_text(f"label,score\nlive,0.1\n{label},0.9\n")
    command = ("evaluate", "--scores", tmp_path / "a", "--scores", tmp_path / "b", "--label", "fake=attack")
    assert [each["auroc"] for each in cli(*command, "--json")[0]["systems"]] == [1, 1]
    with pytest.raises(IrispadError, match="label faek was given a meaning"):
        cli(*command, "--label", "faek=attack")
