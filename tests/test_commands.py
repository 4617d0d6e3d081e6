import errno
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import facestore
from facestore.cli import main
from facestore.demo import synthetic_library

PAGE = (Path(__file__).parents[1] / "docs" / "commands.md").read_text()
PROGRAM = [sys.executable, "-m", "facestore"]
WITHOUT_METHOD = {"demo", "review"}
DECIDED = ["people", "confirmations", "rejections", "ignored_faces", "marks", "marked_faces"]


def invoke(*words, input=None):
    return CliRunner().invoke(main, list(map(str, words)), input=input, catch_exceptions=False)


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    path = tmp_path_factory.mktemp("demo") / "my demo.db"
    return path, invoke("demo", path).stdout


class Shell:
    """Runs commands on a copy of the demo's catalog, where clusters 1 to 6 are the named family."""

    def __init__(self, path):
        self.path = path

    def attempt(self, line, input=None):
        command, *words = shlex.split(line)
        return invoke(command, self.path, *words, input=input)

    def __call__(self, line, input=None):
        result = self.attempt(line, input)
        assert result.exit_code == 0, result.output
        return result.stdout

    def json(self, line):
        return json.loads(self(f"{line} --json"))

    def ids(self, options):
        return self.json(f"faces {options} --ids")

    def decided(self):
        return [self.json(f"sql 'SELECT * FROM {table}'") for table in DECIDED]


@pytest.fixture
def run(demo, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Shell(Path(shutil.copy(demo[0], tmp_path / "library.db")))


@pytest.mark.parametrize("name", main.commands)
def test_every_command_has_a_row_in_the_docs_with_its_options_or_a_link(name):
    [row] = re.findall(rf"^\| `{name}[ `].*", PAGE, re.MULTILINE)
    options = {word for option in main.commands[name].params for word in option.opts + option.secondary_opts}
    listed = set(re.findall(r"`(--[\w-]+)`", row.split("|")[2]))
    if listed or "](" not in row:
        assert listed == {word for word in options if word.startswith("--")} - {"--json"}


def test_the_docs_list_no_command_that_is_gone():
    assert set(re.findall(r"^\| `([a-z-]+) \[?CATALOG", PAGE, re.MULTILINE)) == set(main.commands)


@pytest.mark.parametrize("name", sorted(set(main.commands) - WITHOUT_METHOD))
def test_every_command_shares_a_methods_name_and_offers_json(name):
    assert callable(getattr(facestore.Catalog, {"import": "import_files"}.get(name, name.replace("-", "_"))))
    assert "--json" in invoke(name, "--help").stdout


def test_help_lists_every_command():
    assert set(re.findall(r"^  ([a-z-]+)  ", invoke("--help").stdout, re.MULTILINE)) >= set(main.commands)


def test_the_session_in_the_docs_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    library = synthetic_library(200)
    np.savez("faces.npz", embeddings=library.embeddings, image=library.images)
    for line in re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1].splitlines():
        output = None
        for command in line.split(" | "):
            result = invoke(*shlex.split(command)[1:], input=output)
            assert result.exit_code == 0, result.output
            output = result.stdout
    assert output.count("/synthetic/") == 5


def test_the_demo_says_it_is_synthetic_and_finds_its_family(demo):
    right, suggested = (int(n.replace(",", "")) for n in re.search(r"([\d,]+) of ([\d,]+) sugg", demo[1]).groups())
    assert "synthetic" in demo[1] and suggested > 900 and right > 0.98 * suggested


def test_what_the_demo_proposes_to_try_works(demo, run):
    lines = demo[1].split("Try next:\n")[1].replace(str(demo[0]), str(run.path)).splitlines()
    results = [invoke(*shlex.split(line)[1:]) for line in lines]
    assert [result.exit_code for result in results] == [0] * len(lines)
    assert any("comes apart" in result.stdout for result in results)


def test_the_demo_never_replaces_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("facestore-demo.db").write_text("mine")
    assert "replaces nothing" in invoke("demo", "facestore-demo.db").stderr
    assert json.loads(invoke("demo", "--json").stdout)["path"] == "facestore-demo-2.db"
    assert Path("facestore-demo.db").read_text() == "mine"


def test_regroup_passes_on_its_options(run):
    before = run.path.read_bytes()
    assert run.json("regroup --dry-run --min-probability 0.999 --threads 1")["moved_faces"] > 0
    assert run.path.read_bytes() == before
    run(f"ignore {run.ids('--cluster 9')[0]}")
    assert run.json("regroup --quick")["kind"] == "quick"


def test_a_calibration_can_be_pinned_and_unpinned(run):
    assert re.search(r"intercept +-4.320\n.*pinned +yes", run("calibrate --pin 16.2,-4.32"), re.DOTALL)
    assert run.json("calibrate")["calibration"] == {"slope": 16.2, "intercept": -4.32, "size_weight": 0}
    assert run.json("tune 0.5")[0]["cosine"] == pytest.approx(4.32 / 16.2, abs=1e-3)
    assert not run.json("calibrate --unpin")["pinned"]


def test_listings_agree_with_each_other(run):
    grandma, [cluster] = run.json("people grand")[0], run.json("clusters --person grandma")
    assert grandma["faces"] == cluster["size"] == len(run.ids("--person Grandma"))
    assert run.json("info")["clusters"] == len(run.json("clusters --named")) + len(run.json("clusters --unnamed"))
    assert [row["name"] for row in run.json(f"neighbours {cluster['cover_face_id']} -k 3")] == ["Grandma"] * 3
    assert re.search(r"^faces +1,999$", run("info"), re.MULTILINE)


def test_a_long_table_says_that_it_stops_and_output_for_programs_does_not_stop(run):
    table = run.attempt("faces")
    assert len(table.stdout.splitlines()) == 52 and "--limit 0" in table.stderr
    assert len(run("faces --limit 0").splitlines()) - 2 == len(run.json("faces")) == len(run("faces --ids").split())


@pytest.mark.parametrize(
    ("line", "question", "expected"),
    [
        ("confirm {grouped} Aunt", "people Aunt", {"confirmed": 1}),
        ("unconfirm {confirmed}", "people Grandma", {"confirmed": 2}),
        ("reject {confirmed},{grouped} Grandma", "info", {"rejections": 2}),
        ("name-cluster 9 Aunt", "people Aunt", {"confirmed": 3}),
        ("name-cluster 9 Aunt --all-faces", "people Aunt", {"suggested": 0}),
        ("detach {grouped}", "sql 'SELECT * FROM face_identities WHERE face_id = {grouped}'", {"status": "alone"}),
        ("mark-same 9 10", "sql 'SELECT verdict FROM marks'", {"verdict": "same"}),
        ("mark-different 9 10", "sql 'SELECT verdict FROM marks'", {"verdict": "different"}),
        ("ignore {grouped} {confirmed}", "info", {"ignored": 2}),
        ("ignore-cluster 1", "people Grandma", {"suggested": 0}),
        ("add-person Grandma", "info", {"people": 7}),
        ("rename Grandma Nan", "people", {"name": "Nan"}),
        ("merge Grandma Son", "people", {"name": "Son", "confirmed": 6}),
        ("hide Grandma", "people", {"name": "Grandpa"}),
        ("set-birth-date Grandma 1950-03-21", "people", {"born": "1950-03-21"}),
        ("set-cover Grandma {confirmed}", "sql 'SELECT count(cover_face_id) AS n FROM people'", {"n": 1}),
        ("delete-person Grandma", "info", {"people": 5, "faces": 1999}),
        ("apply-split Grandma {confirmed} Aunt", "people Aunt", {"confirmed": 1}),
    ],
)
def test_a_decision_shows_at_once_enters_the_history_and_can_be_undone(run, line, question, expected):
    faces = {"grouped": run.ids("--cluster 9")[-1], "confirmed": run.ids("--person 1 --status confirmed")[0]}
    before, said = run.decided(), run(line.format(**faces))
    answer = run.json(question.format(**faces))
    assert expected.items() <= (answer[0] if isinstance(answer, list) else answer).items()
    assert said.startswith(run.json("history --limit 1")[0]["summary"])
    assert run("undo").startswith("Undone") and run.decided() == before


def test_ignoring_hiding_and_a_birth_date_each_have_an_opposite(run):
    before = run.decided()
    for line in "ignore 1000", "unignore 1000", "hide Son", "hide Son --show":
        run(line)
    run("set-birth-date Son 2001-02-03")
    run("set-birth-date Son none")
    assert run.decided() == before and len(run.json("history")) >= 12


def test_a_person_named_with_digits_is_reachable_and_never_mistaken_for_an_id(run):
    assert "name:99" in run.attempt("confirm 5 99").stderr
    run("rename Son 2")
    run("rename Daughter 99")
    assert "id:2 or name:2" in run.attempt("hide 2").stderr
    names = {text: run.json(f"faces --person {text} --limit 1")[0]["name"] for text in ("id:2", "name:2", "99", "1")}
    assert names == {"id:2": "Grandpa", "name:2": "2", "99": "99", "1": "Grandma"}
    run("confirm 5 name:id:2")
    assert run.json("people id:")[0]["name"] == "id:2"


def test_split_writes_nothing_until_applied_and_the_name_stays_with_its_confirmations(run):
    larger, smaller = set(run.ids("--person Grandma")), set(run.ids("--person Son"))
    run("merge Grandma Son")
    run("unconfirm -", input=str(min(larger.intersection(run.ids("--status confirmed")))))
    before = run.decided()
    assert re.search(r"moves.*\n.*stays", run("split Son --plot son.png"))
    assert len(run.json("split Son")["groups"]) == 2 and run.decided() == before
    assert Path("son.png").read_bytes().startswith(b"\x89PNG")
    run("split Son --apply Grandma")
    assert (set(run.ids("--person Grandma")), set(run.ids("--person Son"))) == (larger, smaller)


def test_a_split_of_an_unnamed_cluster_outlasts_a_regroup(run):
    larger, smaller = set(run.ids("--cluster 9")), set(run.ids("--cluster 20"))
    run("mark-same 9 20")
    run("split --cluster 9 --apply Aunt --group 2")
    run("regroup")
    aunt = set(run.ids("--person Aunt"))
    assert len(aunt & smaller) >= 0.9 * len(smaller) and not aunt & larger
    run("undo")
    assert run.json("people Aunt") == [] and "as one person" in run.json("history")[0]["summary"]


def test_one_person_gets_no_proposal(run):
    assert "holds together" in run("split Father") and run.json("split Father") is None
    assert run.attempt("split Father --apply Uncle").exit_code == 1


def test_a_plot_without_matplotlib_names_the_extra(run):
    code = "import sys; sys.modules['matplotlib'] = None; from facestore.cli import main; main()"
    command = [sys.executable, "-c", code, "split", run.path, "Son", "--plot", "a.png"]
    [line] = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert "[plot]" in line


def test_a_dendrogram_of_a_long_chain_draws_every_branch_and_keeps_a_name_as_text(tmp_path):
    from facestore.cli.dendrogram import dendrogram, save

    tree = np.array([[1499 + merge if merge else 0, merge + 1, merge / 1500, merge + 2] for merge in range(1499)])
    tree[-1, 2] = np.inf
    figure = dendrogram(range(1500), tree, [range(1000)], r"$\nonsense$ 山")
    lines = figure.axes[0].collections[0].get_segments()
    assert len(lines) == 2 * 1499 and np.isfinite(lines).all()
    save(figure, tmp_path / "tree.svg")
    assert r"$\nonsense$" in (tmp_path / "tree.svg").read_text()


@pytest.mark.parametrize(
    ("line", "warning", "field", "left"),
    [
        ("forget Son", "Backups, exports, XMP sidecars", "people", 5),
        ("remove-images /synthetic", "900 images and 1,999 faces", "images", 0),
        ("remove-faces 1 2", "2 faces", "faces", 1997),
        ("change-model other", "every vector of synthetic", "model", "other"),
    ],
)
def test_what_cannot_be_undone_is_shown_and_needs_a_yes(run, line, warning, field, left):
    before = run.json("sql 'SELECT * FROM face_identities'"), run.json("info")[field]
    for answer in "n\n", "\n", "":
        refused = run.attempt(line, input=answer)
        assert refused.exit_code == 1 and warning in refused.stderr and "--yes" in refused.stderr
    assert (run.json("sql 'SELECT * FROM face_identities'"), run.json("info")[field]) == before
    run(line, input="y\n")
    assert run.json("info")[field] == left


def test_forget_takes_suggested_faces_only_on_request(run):
    assert len(run.json("forget Son --dry-run")["face_ids"]) == 3
    faces = run.ids("--person Daughter")
    assert sorted(run.json("forget Daughter --suggested --yes")["face_ids"]) == sorted(faces)
    assert b"Daughter" not in run.path.read_bytes() and run.json("people Son")


def test_an_image_is_found_as_stored_or_from_the_current_folder(run):
    run("move-images /synthetic/2015 photos")
    assert run.json("faces --image photos/0001.jpg")[0]["path"] == os.path.abspath("photos/0001.jpg")
    run("""sql --write "UPDATE images SET path = iif(id = 2, 'as/stored.jpg', '17') WHERE id IN (2, 3)" """)
    run("move-images as kept")
    assert run.json("remove-images kept/stored.jpg 17 --yes")["images"] == 2
    assert run.json("remove-images photos/ --yes")["images"] > 50


def test_images_moved_to_a_url_keep_it_as_typed(run):
    run("move-images /synthetic s3://album")
    assert run.json("faces --order id --limit 1")[0]["path"] == "s3://album/2015/0001.jpg"


def test_sql_reads_only_unless_asked(run):
    assert "--write" in run.attempt("sql 'DELETE FROM people'").stderr and len(run.json("people")) == 6
    run("sql --write - 007 1", input="UPDATE people SET name = ? WHERE id = ?")
    assert run.json("sql 'SELECT name FROM person_summaries WHERE faces > ?' 300") == [{"name": "007"}]


def test_sql_prints_repeated_columns_blobs_infinity_and_no_rows(run):
    query = """sql "SELECT 1 AS a, x'00ff' AS a, 1e999 AS b" """
    assert run.json(query) == [{"a": 1, "a:1": "00ff", "b": None}]
    assert run(query).splitlines()[2].split() == ["1", "<2", "bytes>", "inf"]
    assert run("sql 'SELECT id FROM people WHERE 0'") == "id\n--\n"


def test_a_name_is_never_markup_or_a_terminal_control(run):
    name = "[red]山\x1b]0;x\x07\nend"
    invoke("rename", run.path, "Son", name)
    for line in "people", "history", "undo":
        assert r"[red]山\x1b]0;x\x07\nend" in run(line)
    invoke("rename", run.path, "Son", name)
    assert name in [person["name"] for person in run.json("people")]


def test_check_fails_until_repaired_and_a_backup_holds_the_decisions(run):
    run("sql --write 'INSERT INTO clusters DEFAULT VALUES'")
    assert run.attempt("check").exit_code == 1
    assert run.json("check --repair")["ok"] and "Compacted" in run("compact")
    run("backup copy.db")
    assert Shell("copy.db").decided() == run.decided()
    assert run.attempt("backup copy.db").exit_code == 1 and run("backup copy.db --overwrite")


@pytest.mark.parametrize(
    ("error", "status", "line"),
    [
        (facestore.BusyError("it is\nbusy"), 1, r"it is\nbusy"),
        (OSError(errno.ENOSPC, "No space left on device", "a.db"), 1, "a.db: No space left on device"),
        (MemoryError(), 1, "out of memory"),
        (KeyboardInterrupt(), 130, "interrupted"),
    ],
)
def test_a_failure_is_one_line_and_an_exit_status(run, monkeypatch, error, status, line):
    def fail(catalog):
        raise error

    monkeypatch.setattr(facestore.Catalog, "info", fail)
    result = run.attempt("info")
    assert (result.exit_code, result.stdout, result.stderr) == (status, "", f"Error: {line}\n")


def test_a_missing_catalog_is_an_error_and_is_not_created(tmp_path):
    result = invoke("people", tmp_path / "typo.db")
    assert result.exit_code == 1 and "typo.db" in result.stderr and not list(tmp_path.iterdir())


def test_a_closed_pipe_ends_a_command_quietly(run):
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([*PROGRAM, "faces", run.path], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


def test_progress_is_drawn_on_a_terminal_and_nowhere_else(run):
    pty = pytest.importorskip("pty")
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm"}
    command, drawn = [*PROGRAM, "compact", run.path], b""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=environment):
        os.close(terminal)
        with suppress(OSError):  # how Linux ends a terminal's output; unread, it would fill up and stall the command
            while chunk := os.read(screen, 65536):
                drawn += chunk
    os.close(screen)
    assert b"Compacting" in drawn
    assert run.attempt("compact").stderr == ""


@pytest.mark.parametrize("words", [["info"], ["faces"], ["confirm", "1", "Aunt"]])
def test_commands_without_the_engine_import_nothing_heavy(run, words):
    command = [sys.executable, "-X", "importtime", *PROGRAM[1:], words[0], run.path, *words[1:]]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = set(re.findall(r"\| +(\w+)", log))
    assert "apsw" in imported
    assert not imported & {"numba", "numpy", "scipy", "rich", "pyarrow", "cv2", "matplotlib", "PIL"}
