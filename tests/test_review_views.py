"""In a browser: the page says what is so, whoever changes the catalog."""

import re
from pathlib import Path

import pytest
from browsing import browser as browser
from browsing import click, enter, expect, go, opened, press, shown
from reviewing import (
    LOOKS,
    doubt_confirmation,
    faces_of,
    look_alike,
    name,
    name_everyone,
    regrouped,
    vectors_of,
)
from reviewing import catalog as catalog
from reviewing import original as original

import facestore
from facestore.review import app, views


def kinds_asked(catalog):
    return {question.kind for question in catalog.review.questions([])}


def test_settings_gives_the_catalog_s_own_figures_and_what_a_regroup_changed(browser, catalog):
    catalog.regroup(min_probability=0.75)
    catalog.add_faces(vectors_of([9, 9], seed=1), ["a.png", "b.png"])
    catalog.regroup(quick=True)
    with opened(browser, catalog, "settings") as page:
        expect(page.locator("tr[aria-current=true] td")).to_have_text(["75%", "6", "97%", "12", "In use"])
        expect(page.locator(".outcome")).to_contain_text("moved 2 faces and made 1 cluster")
        click(page, "Regroup at 90%")
        expect(page.locator(".outcome")).to_have_text(re.compile("at 90% .* changed nothing"))


def test_a_large_library_is_tuned_only_on_request_and_only_once_for_the_same_faces(browser, catalog, monkeypatch):
    tunes, tune = [], facestore.Catalog.tune
    monkeypatch.setattr(facestore.Catalog, "tune", lambda self: tunes.append(1) or tune(self))
    monkeypatch.setattr(app, "TUNED_UNASKED", 36)
    with opened(browser, catalog, "settings") as page:
        offer = page.get_by_role("button", name="Compare probabilities")
        expect(offer).to_be_visible()
        assert not tunes
        offer.click()
        click(page, "Regroup at 90%")
        expect(page.locator("tr[aria-current=true] td").first).to_have_text("90%")
        catalog.ignore([1])
        expect(offer).to_be_visible()
    assert len(tunes) == 1


def test_another_program_s_import_is_grouped_and_asked_about_with_no_reload(browser, tmp_path):
    with facestore.open(tmp_path / "new.db", create=True) as catalog, opened(browser, catalog, "questions") as page:
        expect(page.locator("main h2")).to_have_text("No faces to group yet")
        with catalog.transaction():
            catalog.add_faces(vectors_of([0] * 6), [f"{number}.png" for number in range(6)])
            catalog.calibrate(pin=facestore.Calibration(16.2, -8.0))
        expect(page.locator("h1")).to_have_text("Who is this?")


def test_a_catalog_that_awaits_a_regroup_never_says_that_no_questions_are_left(browser, catalog, monkeypatch):
    monkeypatch.setattr("facestore.review.background.Regrouper.request", lambda self: None)
    name_everyone(catalog)
    catalog.ignore(37)
    with opened(browser, catalog, "questions") as page:
        expect(page.locator("main h2")).to_have_text("Grouping the faces")
        catalog.regroup()
        expect(page.locator("main h2")).to_have_text("No questions left")


def test_another_program_s_change_is_offered_and_moves_no_face_by_itself(browser, catalog):
    with opened(browser, catalog, f"person/{name(catalog, 1, 'Grandma')}") as page:
        faces = shown(page, ".grid")
        catalog.ignore(faces[0])
        expect(page.locator("#refresh")).to_be_visible()
        assert shown(page, ".grid") == faces
        press(page, "r", "Enter")
        assert set(shown(page, ".grid")) == set(faces[1:])


def test_what_is_new_since_the_last_visit_is_shown_once(browser, catalog):
    name(catalog, 1, "Grandma")
    with opened(browser, catalog) as page:
        expect(page.locator(".news")).to_have_count(0)
    added = catalog.add_faces(vectors_of([0, 0, 9], seed=1), ["a.png", "b.png", "c.png"])
    catalog.regroup()
    with opened(browser, catalog) as page:
        expect(page.locator(".badge")).to_have_text("2 new")
        page.get_by_role("link", name="3 faces new since your last visit").click()
        expect(page.locator(".tile")).to_have_count(3)
        assert shown(page, ".grid") == added
        go(page, f"person/{catalog.person('Grandma').id}?show=new")
        assert shown(page, ".grid") == added[:2]
    with opened(browser, catalog) as page:
        expect(page.locator(".news")).to_have_count(0)


@pytest.mark.parametrize("answer", "yn")
def test_a_doubtful_confirmation_is_asked_about_until_it_is_affirmed_or_rejected(browser, catalog, answer):
    people = name_everyone(catalog)
    catalog.confirm(37, people[0])
    catalog.regroup()
    doubt_confirmation(catalog, 37, likelier=people[1])
    with opened(browser, catalog, "questions") as page:
        expect(page.locator("main header")).to_contain_text("Is this really Person 1?")
        expect(page.locator("main header")).to_contain_text("looks more like Person 13")
        assert shown(page, ".sides").count(37) == 1
        press(page, answer, "Enter")
        assert "doubt" not in kinds_asked(catalog)
        assert (37 in faces_of(catalog, people[0])) == (answer == "y")


def test_two_names_that_may_be_one_person_are_merged_or_not_asked_about_again(browser, catalog):
    name_everyone(catalog)
    look_alike(catalog, 1, 13, 0.9)  # they share photographs
    look_alike(catalog, 1, 22, 0.8)
    with opened(browser, catalog, "questions") as page:
        expect(page.locator("h1")).to_have_text("Are Person 1 and Person 22 one person?")
        press(page, "n", "Enter")
        regrouped(catalog)
        look_alike(catalog, 1, 22, 0.8)
        assert "names" not in kinds_asked(catalog)
        press(page, "ArrowLeft")
        click(page, "Yes, keep Person 22")
        assert faces_of(catalog, "Person 22") == LOOKS[0] + LOOKS[2] and len(catalog.people()) == 4


def test_search_and_completion_ignore_accents_and_the_kind_of_apostrophe(browser, catalog):
    person = name(catalog, 34, "Zoë O’Brien")
    with opened(browser, catalog) as page:
        page.get_by_role("searchbox").fill("zoe o'b")
        expect(page.locator(".card")).to_have_text(["Zoë O’Brien3 faces"])
        go(page, "questions")
        page.keyboard.type("ZOE")
        expect(page.get_by_role("option").first).to_contain_text("Zoë O’Brien")
        page.get_by_role("combobox").fill("")
        enter(page, "zoë o'brien")
        assert faces_of(catalog, person) == LOOKS[0] + LOOKS[4]


def test_a_person_has_photographs_a_questioned_birth_date_and_can_be_deleted(browser, catalog):
    name(catalog, 1, "Grandma")
    with opened(browser, catalog, f"person/{name(catalog, 29, 'Grandma')}?show=photographs") as page:
        assert shown(page, ".album") == (LOOKS[0] + LOOKS[3])[::-1]
        expect(page.locator(".album img").first).to_have_js_property("naturalWidth", 80)
        click(page, "Birth date…")
        page.locator("dialog input").fill("2950-03-21")
        press(page, "Enter")
        expect(page.locator("dialog").last).to_contain_text("in the future")
        press(page, "Escape")
        assert catalog.person("Grandma").born is None
        page.locator("dialog input").fill("1950-03-21")
        press(page, "Enter")
        assert catalog.person("Grandma").born == "1950-03-21"
        click(page, "Delete…")
        click(page, "Delete")
        assert not catalog.people() and catalog.info().faces == 37
        press(page, "z", "Enter")
        assert faces_of(catalog, "Grandma") == LOOKS[0] + LOOKS[3]


def test_an_ignored_cluster_is_brought_back_with_its_later_faces(browser, catalog):
    catalog.ignore_cluster(catalog.clusters()[0].id)
    added = catalog.add_faces(vectors_of([0], seed=1), ["new.png"])
    catalog.regroup()
    with opened(browser, catalog, "faces/ignored") as page:
        page.get_by_role("link", name="See the ignored clusters").click()
        page.locator(".clusters .card").click()
        expect(page.locator("h1")).to_have_text("An ignored cluster")
        assert sorted(shown(page, ".grid")) == LOOKS[0] + added
        click(page, "Bring back")
        expect(page.locator("h1")).to_have_text("Who is this?")
        assert not catalog.faces(status="ignored")


def test_a_face_becomes_its_person_s_cover(browser, catalog):
    with opened(browser, catalog, f"person/{name(catalog, 1, 'Grandma')}") as page:
        face_id = shown(page, ".grid")[0]
        press(page, "ArrowRight", "Enter")
        click(page, "Use as cover")
        assert catalog.person("Grandma").cover_face_id == face_id


def test_emptying_the_last_page_shows_the_one_before(browser, catalog, monkeypatch):
    monkeypatch.setattr(views, "PAGE", 4)
    with opened(browser, catalog, f"person/{name(catalog, 1, 'Grandma')}?offset=8") as page:
        press(page, "Control+a", "c", "Enter")
        expect(page.locator(".pager span")).to_have_text("5 to 8 of 8")


def test_the_list_of_keys_has_every_shortcut(browser, catalog):
    source = "".join(path.read_text("utf-8") for path in Path(views.__file__).with_name("static").glob("*.*"))
    keys = {key for found in re.findall(r'keys"?(?:: |=)"([^"]+)"', source) for key in found.split()} - {"text"}
    printed = {"ArrowLeft": "←", "ArrowRight": "→", "Escape": "Esc", "Delete": "Del"}
    with opened(browser, catalog, "settings") as page:
        listed = {key.lower() for key in page.locator(".keys kbd").all_inner_texts()}
    assert len(keys) > 15 and {printed.get(key, key).replace("Control", "Ctrl").lower() for key in keys} <= listed
