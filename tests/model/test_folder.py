import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from appliance.analysis.analyser import Analyser
from appliance.errors import IrispadError
from appliance.learning.commissioning.stored_roster import earlier_records
from appliance.model.folder import STARTER, check_model_output, load_model, save_model
from appliance.model.manifest import FORMAT

PARTS = sorted(path.name for path in STARTER.iterdir())


@pytest.fixture
def copy(model_dir, tmp_path):
    return shutil.copytree(model_dir, tmp_path / "modèle")


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def test_the_starter_is_small_sound_and_uncommissioned():
    assert sum(path.stat().st_size for path in STARTER.iterdir()) <= 6_000_000
    Analyser(load_model()).close()
    assert load_model().fitted_on is None


def test_saving_again_gives_the_same_model(model, tmp_path):
    saved = save_model(model, tmp_path / "deep" / "model")
    assert (saved.id, saved.fitted_on, saved.classifier.spec) == (
        model.id,
        model.fitted_on,
        model.classifier.spec,
    )


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("damage", ["missing", "empty", "truncated", "flipped"])
def test_a_damaged_model_is_refused_by_name(copy, part, damage):
    content = (copy / part).read_bytes()
    flipped = content[:500] + bytes([content[500] ^ 0x80]) + content[501:]
    if damage == "missing":
        (copy / part).unlink()
    else:
        (copy / part).write_bytes({"empty": b"", "truncated": content[:700], "flipped": flipped}[damage])
    with pytest.raises(IrispadError, match=part):
        load_model(copy)


@pytest.mark.parametrize(
    "change",
    [
        lambda manifest: manifest["classifier"].update(threshold=5),
        lambda manifest: manifest["classifier"]["members"][0].update(name="other"),
        lambda manifest: manifest["extractor"]["preprocessing"].update(box=64),
        lambda manifest: manifest["extractor"]["preprocessing"].update(channels="gray"),
        lambda manifest: manifest["quality_limits"].update(min_sharpness=0.05),
        lambda manifest: manifest.update(known_margins=[]),
    ],
)
def test_an_altered_manifest_is_refused(copy, change):
    edit_manifest(copy, change)
    with pytest.raises(IrispadError, match=r"manifest\.json does not match its checksum"):
        load_model(copy)


def test_reformatting_the_manifest_changes_nothing(copy, model):
    text = json.dumps(json.loads((copy / "manifest.json").read_text()), indent=8, sort_keys=True)
    (copy / "manifest.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_model(copy).id == model.id


def test_wrong_answers_stop_a_model_from_starting(model):
    with pytest.raises(IrispadError, match="known-answer"):
        Analyser(replace(model, known_margins=[margin + 0.2 for margin in model.known_margins]))


def test_a_later_format_asks_for_an_upgrade(copy):
    edit_manifest(copy, lambda manifest: manifest.update(format=99, novel=True))
    with pytest.raises(IrispadError, match=r"format 99.*Upgrade"):
        load_model(copy)


def test_only_force_replaces_a_model(copy):
    with pytest.raises(IrispadError, match="`force=True`"):
        save_model(load_model(), copy)
    save_model(load_model(), copy, force=True)
    assert load_model(copy).fitted_on is None
    assert list(copy.parent.iterdir()) == [copy]


def test_force_spares_a_folder_that_holds_anything_else(copy, model):
    (copy / "notes.txt").write_text("mine")
    with pytest.raises(IrispadError, match="something else"):
        save_model(model, copy, force=True)
    assert (copy / "notes.txt").exists()


def test_a_failed_save_leaves_the_old_model(copy, model):
    with pytest.raises(TypeError):
        save_model(replace(model, network=None), copy, force=True)
    assert load_model(copy).id == model.id


def test_a_place_that_cannot_take_a_model_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(IrispadError, match="current folder"):
        check_model_output(Path(), force=True)
    Path("file").touch()
    with pytest.raises(IrispadError, match="not a folder"):
        check_model_output(Path("file/model"), force=True)


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_a_stored_model_of_every_format_opens_and_gives_its_answers(version):
    stored = load_model(Path(__file__).parent / f"stored/format-{version}")
    Analyser(stored).close()
    assert (stored.fitted_on.people, len(stored.reference["kind"]) > 0) == (5, True)


def test_a_stored_bsif_model_opens_and_gives_its_answers():
    stored = load_model(Path(__file__).parent / "stored/format-2-bsif")
    Analyser(stored).close()
    assert (list(stored.filters), len(stored.fingerprints.images), len(stored.fingerprints.subjects)) == (
        [5, 14],
        20,
        5,
    )


def test_a_stored_model_of_format_3_keeps_its_locator_and_its_people():
    stored = load_model(Path(__file__).parent / "stored/format-3")
    people = [(each.survey.usable, each.vouched) for each in earlier_records(stored)]
    assert (sorted(stored.networks), people) == (
        ["finder", "network", "outliner"],
        [(3, False)] * 4 + [(3, True)],
    )


def test_a_stored_model_of_format_4_keeps_its_cues_and_its_people():
    stored = load_model(Path(__file__).parent / "stored/format-4")
    assert (stored.has_light_challenge, len(stored.cues), len(earlier_records(stored))) == (True, 3, 5)
