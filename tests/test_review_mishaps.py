"""In a browser: no slip of the hand and no other program puts an answer on the wrong faces."""

import sqlite3
from contextlib import closing, contextmanager

import pytest
from browsing import browser as browser
from browsing import click, drawn, enter, expect, go, opened, press, says, shown
from reviewing import (
    LOOKS,
    cluster_of,
    decisions,
    doubt_suggestion,
    faces_of,
    look_alike,
    name,
    name_everyone,
    regrouped,
    vectors_of,
)
from reviewing import catalog as catalog
from reviewing import original as original

SEARCH = "**/api/people?search=*"


def ask_whether_the_largest_is(catalog, person):
    name(catalog, 34, person)
    look_alike(catalog, 1, 34, 0.5)


def test_back_after_a_regroup_shows_the_ignored_cluster_again_and_it_takes_the_name(browser, catalog):
    with opened(browser, catalog, "questions") as page:
        asked = shown(page, ".sides")
        press(page, "Delete")
        regrouped(catalog)
        press(page, "ArrowLeft")
        assert shown(page, ".sides") == asked
        enter(page, "Grandma")
        assert faces_of(catalog, "Grandma") == LOOKS[0]


@pytest.mark.parametrize(("answer", "back"), [("y", "ArrowLeft"), ("n", "ArrowLeft"), ("n", "Control+z")])
def test_back_after_yes_or_no_and_a_regroup_asks_the_same_question(browser, catalog, answer, back):
    ask_whether_the_largest_is(catalog, "Aunt")
    with opened(browser, catalog, "questions") as page:
        asked = shown(page, ".sides")
        press(page, answer, "Enter")
        regrouped(catalog)
        press(page, back)
        assert shown(page, ".sides") == asked
        press(page, "y", "Enter")
        assert faces_of(catalog, "Aunt") == LOOKS[0] + LOOKS[4]


def test_a_name_typed_after_looking_at_a_photograph_goes_into_the_field(browser, catalog):
    with opened(browser, catalog, "questions") as page:
        page.locator(".sides [data-face]").first.click()
        expect(page.locator("dialog")).to_be_visible()
        press(page, "Escape", "i")
        enter(page, "ris z 2")
        assert faces_of(catalog, "iris z 2") == LOOKS[0] and len(catalog.history()) == 1


def test_no_key_in_a_field_that_was_typed_in_is_a_shortcut(browser, catalog):
    with opened(browser, catalog, "questions") as page:
        enter(page, "Grandma")
        asked = shown(page, ".sides")
        press(page, "G", "Home", "Delete", "Delete", "ArrowLeft", "ArrowRight", "Control+z")
        assert shown(page, ".sides") == asked and len(catalog.history()) == 1


def test_letters_typed_before_a_question_is_drawn_are_kept_and_enter_is_not(browser, catalog):
    with opened(browser, catalog, "questions") as page:
        held = []
        page.route("**/api/status*", lambda route: held.append(route))
        page.keyboard.type("Grandma\nGrandpx")
        for key in "Backspace", "a", "Enter":
            page.keyboard.press(key)
        says(page, "Grandma")
        page.unroute("**/api/status*")
        drawn(page)
        expect(page.get_by_role("combobox")).to_have_value("Grandpa")
        assert [person.name for person in catalog.people()] == ["Grandma"]


@pytest.mark.parametrize("typed", ["Nancy", "nancy", "yves", "sizzy", "zoe", "rose"])
def test_a_name_typed_however_slowly_at_a_yes_or_no_question_names_those_faces(browser, catalog, typed):
    ask_whether_the_largest_is(catalog, "Aunt")
    with opened(browser, catalog, "questions") as page:
        page.clock.install()
        for letter in typed:
            page.keyboard.type(letter)
            page.clock.run_for(5000)
        press(page, "Enter")
        assert faces_of(catalog, typed) == LOOKS[0] and len(catalog.history()) == 2


@pytest.mark.parametrize("typed", ["cara", "iris", "xavier", "maria"])
def test_a_name_typed_slowly_over_selected_faces_is_their_whole_name(browser, catalog, typed):
    person = name(catalog, 1, "Grandma")
    with opened(browser, catalog, f"person/{person}") as page:
        face_id = shown(page, ".grid")[0]
        page.locator(".pick").first.click()
        page.clock.install()
        for letter in typed:
            page.keyboard.type(letter)
            page.clock.run_for(5000)
        press(page, "Enter")
        assert faces_of(catalog, typed) == [face_id] and len(catalog.history()) == 2


@pytest.mark.parametrize(
    ("keys", "answer"), [(["+"], ["mark_same"]), (["-"], ["mark_different"]), (["n", "Escape", "Enter"], [])]
)
def test_plus_and_minus_answer_at_once_and_escape_takes_a_letter_back(browser, catalog, keys, answer):
    ask_whether_the_largest_is(catalog, "Aunt")
    with opened(browser, catalog, "questions") as page:
        press(page, *keys)
        assert [row.action for row in catalog.history()] == [*answer, "name_cluster"]


@pytest.mark.parametrize("strays", [[34, 35], [37]])
def test_the_automatic_split_finds_one_or_two_faces_merged_into_twenty(browser, catalog, strays):
    catalog.add_faces(vectors_of([0] * 8, seed=1), [f"more {number}" for number in range(8)])
    catalog.remove_faces(36)
    catalog.regroup()
    person = name(catalog, 1, "Grandma")
    catalog.confirm(strays, "Aunt")
    catalog.merge("Aunt", "Grandma")
    catalog.regroup()
    with opened(browser, catalog, f"split?person={person}") as page:
        expect(page.locator(".part")).to_have_count(2)
        assert sorted(shown(page, ".part:last-of-type")) == strays


def test_a_name_typed_over_a_grid_of_faces_decides_nothing(browser, catalog):
    person = name(catalog, 1, "Grandma")
    before = decisions(catalog)
    with opened(browser, catalog, f"cluster/{cluster_of(catalog, 13)}") as page:
        press(page, *"maiz")
        expect(page.get_by_role("combobox")).to_have_value("maiz")
        go(page, f"person/{person}")
        page.keyboard.type("Maria-Liz")
        says(page, "no name to type here")
        page.locator(".pick").first.click()
        page.keyboard.type("Isabel Cruz")
        expect(page.locator("dialog input")).to_have_value("Isabel Cruz")
        assert decisions(catalog) == before


def test_a_stale_question_or_page_does_not_overwrite_a_decision_about_a_face(browser, catalog):
    name_everyone(catalog)
    face_id = doubt_suggestion(catalog, "Person 1")
    with opened(browser, catalog, "questions") as page:
        catalog.confirm(face_id, "Aunt")
        press(page, "y", "Enter")
        says(page, "nothing was changed")
        assert face_id in faces_of(catalog, "Aunt")

        person = catalog.person("Person 13").id
        go(page, f"person/{person}")
        catalog.reject(shown(page, ".grid")[0], person)
        before = decisions(catalog)
        press(page, "Control+a", "c", "Enter")
        says(page, "1 of these faces")
        assert decisions(catalog) == before


def test_undo_asks_before_it_takes_back_a_decision_from_elsewhere(browser, catalog):
    name(catalog, 1, "Grandma")
    with opened(browser, catalog) as page:
        press(page, "z", "z", "Enter")
        expect(page.locator("dialog")).to_contain_text("Grandma")
        assert len(catalog.history()) == 1
        click(page, "Undo it")
        assert decisions(catalog) == {}


def test_back_keeps_its_step_when_it_is_refused(browser, catalog):
    with opened(browser, catalog, "questions") as page:
        asked = shown(page, ".sides")
        enter(page, "Grandma")
        catalog.ignore(37)
        press(page, "ArrowLeft")
        says(page, "Ignored 1 face")
        catalog.undo()
        press(page, "ArrowLeft")
        assert shown(page, ".sides") == asked and decisions(catalog) == {}


def test_naming_one_face_of_a_photograph_says_what_else_changed_and_keeps_it_open(browser, catalog):
    name(catalog, 13, "Grandpa")
    mate = next(face for face in catalog.faces("Grandpa", status="suggested") if face.face_id <= 18).face_id
    with opened(browser, catalog, f"cluster/{cluster_of(catalog, 1)}") as page:
        page.locator(f".tile:has([data-face='{mate - 12}']) .open").click()
        expect(page.locator("dialog .box")).to_have_text(["", "Grandpa?"])
        press(page, "m", "Enter")
        enter(page, "Grandma")
        says(page, "11 other faces of the cluster are now suggested as Grandma")
        press(page, "m", "Enter")
        enter(page, "Grandpa")
        says(page, f"In the same photograph, face {mate} is no longer suggested as Grandpa")
        press(page, "ArrowRight", "i", "Enter")
        expect(page.locator("dialog .box")).to_have_text(["Grandpa", "Ignored"])
        assert [face.face_id for face in catalog.faces(status="ignored")] == [mate]


def test_a_name_that_two_people_share_is_chosen_from_the_list_and_a_number_is_no_name(browser, catalog):
    for face_id in 29, 34:
        second = name(catalog, face_id, catalog.add_person("Aunt").person_id)
    with opened(browser, catalog, "questions") as page:
        enter(page, "1")
        says(page, "not a name")
        page.get_by_role("combobox").fill("aunt")
        press(page, "Enter")
        says(page, "choose one from the list")
        expect(page.get_by_role("option")).to_have_text(["Aunt5 faces", "Aunt3 faces"])
        press(page, "ArrowDown", "ArrowDown", "Enter")
        assert faces_of(catalog, second) == LOOKS[0] + LOOKS[4] and len(catalog.people()) == 2


def test_a_refused_name_stays_for_the_same_faces_and_never_passes_to_others(browser, catalog):
    with opened(browser, catalog, "questions") as page:
        catalog.ignore(shown(page, ".sides")[-1])
        enter(page, "Grandma")
        says(page, "nothing was changed")
        expect(page.get_by_role("combobox")).to_have_value("Grandma")
        person = name(catalog, shown(page, ".sides")[0], "Aunt")
        press(page, "Enter")
        expect(page.get_by_role("combobox")).to_have_value("")

        go(page, f"person/{person}")
        click(page, "Merge…")
        enter(page, "Nobody")
        says(page, "No person is named Nobody")
        expect(page.locator("dialog input")).to_have_value("Nobody")


def test_a_save_says_that_it_waits_for_a_lock_and_is_made_once_that_is_free(browser, catalog):
    with opened(browser, catalog, "questions") as page, closing(sqlite3.connect(catalog.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        page.keyboard.type("Grandma\n")
        says(page, "Not saved yet")
        other.rollback()
        drawn(page)
        assert faces_of(catalog, "Grandma") == LOOKS[0]


def test_faces_whose_photographs_have_moved_are_not_named_and_the_cure_is_given(browser, catalog, original, tmp_path):
    catalog.move_images(original.parent, tmp_path / "gone" / "2019")
    with opened(browser, catalog, "questions") as page:
        for view in f"cluster/{cluster_of(catalog, 1)}", "questions":
            go(page, view)
            expect(page.locator("#missing")).to_contain_text(f"expected at {tmp_path / 'gone' / '2019'}")
            expect(page.locator("#missing code")).to_contain_text(f"move-images {catalog.path} {tmp_path / 'gone'} ")
            expect(page.get_by_role("combobox")).to_be_disabled()
        press(page, "Delete")
        assert decisions(catalog) == {}
        catalog.move_images(tmp_path / "gone" / "2019", original.parent)
        go(page, "people")
        expect(page.locator("#missing")).to_be_hidden()


def test_no_holds_against_the_person_once_they_have_a_second_cluster(browser, catalog):
    ask_whether_the_largest_is(catalog, "Aunt")
    with opened(browser, catalog, "questions") as page:
        press(page, "n", "Enter")
        name(catalog, 29, "Aunt")
        regrouped(catalog)
        look_alike(catalog, 1, 29, 0.9)
        page.reload()
        drawn(page)
        expect(page.locator("h1")).to_have_text("Who is this?")
        assert set(shown(page, ".sides")) <= set(LOOKS[0])


def merge_into(page, person, into):
    go(page, f"person/{person}?show=confirmed")
    click(page, "Merge…")
    enter(page, into)
    says(page, "Merged")


def test_faces_moved_out_of_a_cluster_and_merged_back_are_all_there(browser, catalog):
    with opened(browser, catalog, f"cluster/{cluster_of(catalog, 1)}") as page:
        press(page, "ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight", "m", "Enter")
        enter(page, "Granny")
        regrouped(catalog)
        rest = next(face for face in LOOKS[0] if face not in faces_of(catalog, "Granny"))
        go(page, f"cluster/{cluster_of(catalog, rest)}?order=best")
        enter(page, "Grandma")
        merge_into(page, catalog.person("Granny").id, "Grandma")
        regrouped(catalog)
        assert faces_of(catalog, "Grandma") == LOOKS[0]


def test_a_merge_that_is_split_and_made_again_loses_no_face(browser, catalog):
    grandma, aunt = name(catalog, 1, "Grandma"), name(catalog, 22, "Aunt")
    with opened(browser, catalog) as page:
        merge_into(page, aunt, "Grandma")
        regrouped(catalog)
        go(page, f"split?person={grandma}")
        click(page, "Give to someone else…")
        enter(page, "Aunt")
        regrouped(catalog)
        assert (faces_of(catalog, "Grandma"), faces_of(catalog, "Aunt")) == (LOOKS[0], LOOKS[2])
        merge_into(page, grandma, "Aunt")
        regrouped(catalog)
        assert faces_of(catalog, "Aunt") == LOOKS[0] + LOOKS[2]


def test_the_redo_keys_undo_nothing(browser, catalog):
    with opened(browser, catalog, "questions") as page:
        enter(page, "Grandma")
        press(page, "Control+Shift+Z")
        assert len(catalog.history()) == 1
        press(page, "Control+z")
        assert not catalog.history()


@contextmanager
def slow(page, address):
    """Hold back the answers to some requests until the block ends."""
    held = []
    page.route(address, lambda route: held.append(route))
    with page.expect_request(address):
        yield
    page.unroute(address)


def test_enter_straight_after_a_search_opens_the_person_searched_for(browser, catalog):
    name(catalog, 1, "Grandma")
    name(catalog, 34, "Uncle")
    with opened(browser, catalog, "people") as page:
        with slow(page, SEARCH):
            page.get_by_role("searchbox").fill("Unc")
            page.keyboard.press("Enter")
        expect(page.locator(".subject h1")).to_have_text("Uncle")


def test_a_search_that_ends_late_leaves_the_address_of_the_next_view(browser, catalog):
    with opened(browser, catalog, "people") as page:
        with page.expect_event("requestfinished", lambda request: "search=" in request.url), slow(page, SEARCH):
            page.get_by_role("searchbox").fill("Unc")
            go(page, "cluster/1")
        page.locator(".pick").first.click()
        press(page, "i", "Enter")
        expect(page.locator("h1")).to_have_text("Who is this?")
        assert page.url.endswith("#/cluster/1") and len(catalog.history()) == 1


def test_a_completion_chosen_before_the_list_is_renewed_stays_chosen(browser, catalog):
    name(catalog, 34, "Grandma")
    with opened(browser, catalog, "cluster/1") as page:
        page.keyboard.type("Gr")
        expect(page.get_by_role("option").last).to_contain_text("Grnew person")
        with slow(page, SEARCH):
            page.keyboard.type("a")
            page.keyboard.press("ArrowDown")
        expect(page.get_by_role("option").last).to_contain_text("Granew person")
        press(page, "Enter")
        assert [person.name for person in catalog.people()] == ["Grandma"]


def test_a_photographs_link_to_the_view_behind_it_closes_it(browser, catalog):
    person = name(catalog, 1, "Grandma")
    with opened(browser, catalog, f"person/{person}") as page:
        page.locator(".subject [data-face]").first.click()
        page.locator("dialog h2 a").click()
        expect(page.locator("dialog")).to_have_count(0)
