import itertools
import re
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from scipy.stats import binomtest

from appliance.analysis.analyser import Analyser
from appliance.datasets.lists import Entry
from appliance.detector import Detector
from appliance.evaluation.door_tables import error_rows, errors_first, silence_rows
from appliance.evaluation.presentations import Door, replay
from appliance.simulation.held import held
from appliance.simulation.living import living
from appliance.sources.recordings import Recorder
from appliance.wire.decision import Judged
from appliance.wire.events import Outcome
from tests.cli.test_files import VIEWS
from tests.evaluation.test_evaluate import Page
from tests.service.rig import EMPTY, LIVE, PRINT
from tests.sources.videos import encode
from tests.support import eye, frame, fresh, write_image, write_video


def door_of(*files):
    """Each file is its entry's fields, and the outcome and wait of each of its presentations."""
    return Door.of(
        [
            (
                Entry(Path(str(number)), **fields),
                [
                    SimpleNamespace(source="a", outcome=Outcome(outcome), cause=None, wait=wait)
                    for outcome, wait in ended
                ],
            )
            for number, (fields, *ended) in enumerate(files)
        ]
    )


def test_those_who_never_get_in_count_in_the_median():
    most = door_of(({}, ("accepted", 0.5), ("accepted", 2.0), ("no_life", None))).bona_fide
    few = door_of(({}, ("accepted", 0.5)), ({},), ({},)).bona_fide
    assert [(each.median_seconds, each.longest_seconds) for each in (most, few)] == [(2, 2), (None, 0.5)]


def test_the_rates_are_of_presentations_and_an_attack_that_is_caught_too_late_got_in():
    lens = {"attack": True, "species": "lens"}
    door = door_of(
        *[({}, ("accepted", 1.0))] * 3,
        ({}, ("attack", None)),
        (lens, ("attack", None)),
        (lens, ("attack", 0.5)),
        ({"attack": True, "species": "print"}, ("no_life", None)),
    )
    assert (door.bpcer, door.apcer, door.worst_species) == (0.25, 0.5, "lens")
    assert error_rows(door) == {
        "bona fide": ["3 of 4", "BPCER 25.0%", "0.6% to 80.6%", "1.00 s"],
        "attack: lens": ["1 of 2", "APCER 50.0%", "1.3% to 98.7%", "none"],
        "attack: print": ["0 of 1", "APCER 0.0%", "0.0% to 97.5%", "none"],
    }
    assert [row[:2] for row in silence_rows(door).values()] == [
        ["1 of 4", "BPNRR 0.0%"], ["1 of 2", "APNRR 0.0%"], ["0 of 1", "APNRR 100.0%"],
    ]  # fmt: skip
    assert [each.path for each in errors_first(door)[:2]] == ["5", "3"]


def test_one_persons_tries_are_worth_one_trial():
    tries = [({"subject": str(number % 10)}, ("accepted", 1.0)) for number in range(50)]
    assert door_of(*tries).counts.bpcer.interval == pytest.approx(tuple(binomtest(0, 10).proportion_ci()))


def test_no_lock_stops_the_later_presentations_of_a_file(model, tmp_path):
    pictures = ([PRINT] * 3 + [EMPTY] * 9) * 5 + [LIVE] * 7
    with Recorder(path := tmp_path / "tries.mcap") as recorder, Detector(model) as detector:
        for number, picture in enumerate(pictures):
            sent = frame(picture, number, stream_time=number / 4)
            recorder.add(Judged(decision := detector.judge(sent), sent))
    assert decision.locked_for
    with Analyser(model) as analyser:
        outcomes = [each.outcome for each in replay(Entry(path), analyser).presentations]
    assert outcomes == ["attack"] * 5 + ["accepted"]


def test_one_try_before_two_views_is_one_presentation(cli, model_dir, tmp_path):
    (tmp_path / "camera.toml").write_text(VIEWS)
    (tmp_path / "list.csv").write_text("path,label\nfake.mkv,attack")
    blurred = cv2.GaussianBlur(LIVE, (0, 0), 5)
    views = [(EMPTY, blurred)] + [(LIVE, blurred)] * 7 + [(EMPTY, EMPTY)] * 9 + [(PRINT, PRINT)] * 3
    images = [np.hstack([fresh(view, number) for view in pair]) for number, pair in enumerate(views)]
    encode(tmp_path / "fake.mkv", images, milliseconds=range(0, 5000, 250))
    flags = ("--model", model_dir, "--config", tmp_path / "camera.toml", "--json")
    door = cli("evaluate", tmp_path / "list.csv", *flags)[0]["presentations"]
    assert ([each["outcome"] for each in door["each"]], door["apcer"]) == (["accepted", "attack"], 0.5)


def test_an_unusable_frame_rate_is_named(cli, door_model_dir, tmp_path):
    (folder := tmp_path / "bona_fide").mkdir()
    encode(folder / "fast.mkv", [fresh(LIVE, number) for number in range(3)], milliseconds=range(3))
    printed = cli("evaluate", tmp_path, "--model", door_model_dir, "--report", tmp_path / "report.html")
    assert "fast.mkv runs at 1000 frames a second" in printed
    assert re.search('"caveat">[^<]*fast.mkv runs at 1000', (tmp_path / "report.html").read_text())


def test_evaluate_says_what_the_door_does(cli, door_model_dir, tmp_path):
    near, rng = eye().close_up(), np.random.default_rng(0)
    empty = np.full_like(near.image, 60)
    videos = {
        "live": [*[empty] * 30, *itertools.islice(living(near, empty, rng), 45)],
        "nobody": [empty] * 5,
        "picture": itertools.islice(held(near, rng), 30),
    }
    for name, images in videos.items():
        write_video(tmp_path / f"{name}.mkv", images)
    write_image(tmp_path / "still.png", eye(1).image)
    rows = ["live.mkv,live,", "nobody.mkv,live,", "picture.mkv,attack,<picture>", "still.png,live,"]
    (tmp_path / "list.csv").write_text("\n".join(["path,label,species", *rows]))

    command = "evaluate", tmp_path / "list.csv", "--model", door_model_dir
    (found,) = cli(*command, "--json", "--report", tmp_path / "report.html")
    people, pictures = found["presentations"]["bona_fide"], found["presentations"]["by_species"]["<picture>"]
    assert (people["presentations"], people["accepted"], people["median_seconds"]) == (2, 1, None)
    assert 0.2 <= people["longest_seconds"] < 1.5  # from the eye's arrival, a second into the file
    assert (found["apcer"] > 0.9, pictures["presentations"], pictures["accepted"]) == (True, 1, 0)
    assert (found["presentations"]["bpcer"], found["presentations"]["apcer"]) == (0.5, 0)
    assert [each["cause"] for each in found["presentations"]["each"]][:2] == [None, "no_iris"]

    html, printed = (tmp_path / "report.html").read_text(), cli(*command)
    assert "attack: &lt;picture&gt;<td>0 of 1<td>APCER 0.0%" in html.split("</table>")[0]
    assert printed.splitlines()[2].split()[:7] == ["bona", "fide", "1", "of", "2", "BPCER", "50.0%"]
    assert "Refused: " + str(tmp_path / "nobody.mkv") in printed
    text = Page(html).text
    facts = (
        metadata.version("irispad"),
        str(door_model_dir),
        "list.csv",
        "2 bona fide and 1 attack, in 3 files",
    )
    assert all(each in text for each in facts)
    assert re.search(r"Made \d{4}-\d\d-\d\d", text)
    assert (re.findall("<dt>(\\w*ER\\w*)<", html), "EER needs 30" in printed) == (["ACER"], True)
