import pytest

from appliance.errors import IrispadError
from appliance.sources.datasets import Entry, read_entries

CLEAN = "path,label,species,subject\neyes/a.png,bona_fide,,José\nb.png,attack,print,007\n"


def touch(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n") + ",,,\n\n",
        "Door 3\n\n" + CLEAN.replace("path,label", '"Path","LABEL"'),
        CLEAN.replace("bona_fide", "BONA FIDE").replace("attack", "Spoof").replace("/", "\\"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "list.CSV").write_bytes(text.encode())
    assert read_entries(tmp_path / "list.CSV") == [
        Entry(tmp_path / "eyes/a.png", subject="José"),
        Entry(tmp_path / "b.png", True, "print", "007"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("attack", "1").encode(), "line 3: the label is '1'"),
        (CLEAN.replace("b.png", "").encode(), "line 3: the path is empty"),
        (CLEAN.replace("José", "Pérez, José").encode(), "line 2: it has more cells"),
        (CLEAN.replace("eyes", '"eyes').encode(), "line 3"),
        (CLEAN.replace("species", "label").encode(), "two columns called label"),
        (CLEAN.encode("cp1252"), "not UTF-8"),
        (b"a.png,bona_fide\n", "no header"),
        (b"path,label\n", "no images"),
    ],
)
def test_an_unclear_list_names_the_cause(tmp_path, content, cause):
    (tmp_path / "list.csv").write_bytes(content)
    with pytest.raises(IrispadError, match=cause):
        read_entries(tmp_path / "list.csv")


def test_a_dataset_folder_names_subjects_and_species(tmp_path):
    touch(tmp_path, "Bona Fide/ann/left/1.png", "attack/print/1.MP4", "README.md")
    assert read_entries(tmp_path) == [
        Entry(tmp_path / "Bona Fide/ann/left/1.png", subject="ann"),
        Entry(tmp_path / "attack/print/1.MP4", True, "print"),
    ]


def test_a_plain_folder_is_one_person(tmp_path):
    touch(tmp_path, "1.png", "2.png")
    assert {entry.subject for entry in read_entries(tmp_path)} == {str(tmp_path)}


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["real/1.png", "fake/1.png"], "none is bona_fide or attack"),
        (["bona_fide/ann/1.png", "lenses/1.png"], "in neither"),
        (["1.png", "index.csv"], "holds a list"),
    ],
)
def test_images_that_may_be_attacks_are_never_taken_for_live(tmp_path, names, cause):
    touch(tmp_path, *names)
    with pytest.raises(IrispadError, match=cause):
        read_entries(tmp_path)
