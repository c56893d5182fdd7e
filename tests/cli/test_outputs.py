import csv

import pytest

from appliance.datasets.lists import read_entries
from appliance.model.folder import load_model
from appliance.sources.video import open_video
from tests.support import irispad, json_lines


@pytest.mark.slow
def test_a_simulated_dataset_commissions_a_model(tmp_path):
    dataset, model = tmp_path / "eyes", tmp_path / "model"
    assert irispad("simulate", dataset, "--people", 2, "--images", 4).returncode == 0
    listed = read_entries(dataset / "simulated.csv")
    assert {(e.path, e.attack, e.species) for e in listed} == {
        (e.path, e.attack, e.species) for e in read_entries(dataset)
    }
    assert float(next(csv.DictReader((dataset / "simulated.csv").read_text().splitlines()))["iris_r"]) > 80

    refused = irispad("commission", dataset, "--out", model)
    assert (refused.returncode, "--allow-thin" in refused.stderr, model.exists()) == (2, True, False)
    (dataset / "bona_fide/seed0_person000/cut.png").write_bytes(b"\x89PNG")
    (report,) = json_lines(irispad("commission", dataset, "--out", model, "--allow-thin", "--json"))
    assert (report["people"], report["model"], len(report["unreadable"])) == (2, load_model(model).id, 1)
    assert (report["real_attacks"]["frames"], report["rendered_attacks"]["frames"] > 0) == (0, True)
    assert load_model(model).fitted_on.thin
    assert "--force" in irispad("commission", dataset, "--out", model, "--allow-thin").stderr


def test_force_replaces_a_simulated_dataset_and_nothing_else(tmp_path):
    command = ("simulate", tmp_path / "eyes", "--people", 1, "--images", 1)
    assert [irispad(*command, *more).returncode for more in ((), (), ("--force",))] == [0, 2, 0]
    (tmp_path / "eyes/mine.png").touch()
    assert irispad(*command, "--force").returncode == 2
    assert (tmp_path / "eyes/mine.png").exists()


def test_a_simulated_clip_has_its_length(tmp_path):
    assert irispad("simulate", tmp_path / "door.mp4", "--seconds", 0.5).returncode == 0
    assert len(list(open_video(tmp_path / "door.mp4").pictures)) == 15
