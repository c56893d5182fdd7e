import unicodedata
from pathlib import Path

import pytest

from appliance.cli.lists import dialect_of
from appliance.datasets.lists import Entry, read_entries
from appliance.datasets.reading import read_labelled
from appliance.datasets.tables import PLAIN
from appliance.errors import IrispadError
from appliance.model.fingerprints import Fingerprints, subject_digest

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


@pytest.mark.parametrize("mark", [",", ";", "\t", ", "])
def test_the_peers_lists_need_no_flags(tmp_path, mark):
    (tmp_path / "osip.csv").write_text("\ufeff\na.tiff,0\r\nb.TIFF,1\r\n".replace(",", mark))
    (tmp_path / "dnetpad.csv").write_text("train,Live,a.tiff\ntest,Spoof,b.TIFF\n".replace(",", mark))
    a, b = tmp_path / "a.tiff", tmp_path / "b.TIFF"
    assert read_entries(tmp_path / "osip.csv") == [Entry(a), Entry(b, True, "textured_lens")]
    assert read_entries(tmp_path / "dnetpad.csv") == [Entry(a, split="train"), Entry(b, True, split="test")]


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("Who,File Name,Contacts\n", ["subject=who", "path=file name", "label=Contacts"]),
        ("", ["subject=1", "path=2", "label=3"]),
    ],
)
@pytest.mark.parametrize(
    ("clear", "expected"), [("bona_fide", [(False, "")]), ("attack", [(True, "Clear")]), ("skip", [])]
)
def test_flags_map_any_columns_and_say_what_a_clear_lens_is(tmp_path, header, columns, clear, expected):
    (tmp_path / "nd.csv").write_text(header + "7,a.png,No\n7,b.png,Textured\n8,c.png,Clear\n")
    dialect = dialect_of(columns, ["no=live", "textured=attack", f"clear={clear}"], Path("/images"))
    entries = read_entries(tmp_path / "nd.csv", dialect)
    assert entries[0] == Entry(Path("/images/a.png"), subject="7")
    assert [(each.attack, each.species) for each in entries] == [(False, ""), (True, "Textured"), *expected]


def test_training_takes_nothing_for_live_that_has_no_label(tmp_path):
    touch(tmp_path, "1.png")
    with pytest.raises(IrispadError, match="has no labels"):
        read_entries(tmp_path, labelled=True)


def test_a_group_is_one_however_it_is_spelled(tmp_path):
    rows = "a.png,attack,Textured lens,LG 1-12\nb.png,attack,textured_lens,lg 11-2\nc.png,live,,lg_1-12"
    (tmp_path / "list.csv").write_text("path,label,species,sensor\n" + rows)
    assert [(each.species, each.sensor) for each in read_labelled([tmp_path / "list.csv"], PLAIN, print)] == [
        ("Textured lens", "LG 1-12"), ("Textured lens", "lg 11-2"), ("", "LG 1-12"),
    ]  # fmt: skip


@pytest.mark.parametrize("split", ["val", "test-known"])
def test_d_netpads_list_may_start_with_any_split(tmp_path, split):
    (tmp_path / "list.csv").write_text(f"{split},Live,a.png\n")
    assert read_entries(tmp_path / "list.csv") == [Entry(tmp_path / "a.png", split=split)]


def test_a_name_is_one_however_its_accents_are_spelled(tmp_path):
    apart = unicodedata.normalize("NFD", "José")
    (tmp_path / "list.csv").write_text(f"path,label,subject,sensor\na,live,{apart},{apart}\nb,live,JOSÉ,José")
    entries = read_labelled([tmp_path / "list.csv"], PLAIN, print)
    assert {(each.subject, each.sensor) for each in entries} == {("José", "José")}
    assert subject_digest(apart) == subject_digest("José")
    stored_by_format_2 = Fingerprints(subjects=frozenset([866490609716075511]))
    assert (stored_by_format_2.has_subject("José"), stored_by_format_2.has_subject("Jose")) == (True, False)


def test_a_file_counts_once_however_it_is_reached(tmp_path):
    touch(tmp_path, "set/bona_fide/zed/1.png", "set/attack/print/1.png")
    (tmp_path / "set/bona_fide/ann").symlink_to("zed")
    (tmp_path / "again").symlink_to("set")
    (tmp_path / "list.csv").write_text("filename,label\nagain/attack/../bona_fide/ann/1.png,live")
    assert read_labelled([tmp_path / name for name in ("set", "again", "list.csv")], PLAIN, print) == [
        Entry(tmp_path / "set/attack/print/1.png", True, "print"),
        Entry(tmp_path / "set/bona_fide/zed/1.png", subject="zed"),
    ]
    (tmp_path / "set/bona_fide/bob").symlink_to("../attack/print")
    with pytest.raises(IrispadError, match="both as bona fide and as an attack"):
        read_labelled([tmp_path / "set"], PLAIN, print)


def test_a_label_cannot_be_given_two_meanings():
    with pytest.raises(IrispadError, match="two meanings"):
        dialect_of(None, ["clear=live", "Clear=attack"], None)
