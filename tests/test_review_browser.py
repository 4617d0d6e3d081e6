"""The page in a real browser. Some of these tests have the real command serve it."""

import os

import pytest
from browsing import browser as browser
from browsing import drawn, enter, expect, go, opened, press, shown
from reviewing import cluster_of, decisions, eventually, look_alike, make_library, served, vectors_of

import facestore
from facestore.jobs.regroup import TUNE_PROBABILITIES

MARKUP = "<script>alert(1)</script><img src=x>"


@pytest.fixture
def catalog(tmp_path):
    with make_library(tmp_path) as catalog:
        yield catalog


def confirmed(catalog, person):
    return sorted(face.face_id for face in catalog.faces(person, status="confirmed"))


def test_naming_rejecting_merging_and_undoing_real_faces_leave_the_right_rows(browser, real_data, tmp_path):
    with facestore.open(tmp_path / "photos.db", create=True) as catalog:
        catalog.import_files(real_data / "photos.npz")
        catalog.regroup()
        with opened(browser, catalog, serve=served) as page:
            seen = {}
            for name in "Person 1", "Person 2":
                page.get_by_role("link", name="People").click()
                page.locator(".clusters .card").first.click()
                expect(page.locator("h1")).to_have_text("Who is this?")
                on_screen = shown(page, ".grid")
                page.get_by_role("combobox").fill(name)
                page.get_by_role("button", name="Name", exact=True).click()
                expect(page.locator("h1")).to_have_text(name)
                seen[name] = confirmed(catalog, name)
                assert len(seen[name]) == 3 and set(seen[name]) <= set(on_screen)
            first, second = (catalog.person(name).id for name in seen)
            expect(page.locator(".tile img").first).to_have_js_property("naturalWidth", 240)

            rejected = shown(page, ".grid")[1]
            page.locator(".pick").nth(1).click()
            page.get_by_role("button", name="Reject").click()
            expect(page.locator(f".grid [data-face='{rejected}']")).to_have_count(0)
            before = decisions(catalog)
            assert before["rejections"] == [(rejected, second)]

            page.get_by_role("button", name="Merge…").click()
            page.get_by_role("combobox").fill("son 1")
            page.get_by_role("option", name="Person 1").click()
            expect(page.locator("h1")).to_have_text("Person 1")
            assert [person.id for person in catalog.people()] == [first]
            assert confirmed(catalog, first) == sorted(seen["Person 1"] + seen["Person 2"])
            assert decisions(catalog)["rejections"] == [(rejected, first)]

            press(page, "z", "Enter")
            assert decisions(catalog) == before
            eventually(lambda: not catalog.info().needs_regroup)
            assert decisions(catalog) == before
            assert catalog.person(second).suggested > 10
            assert rejected not in [face.face_id for face in catalog.faces(second)]


def test_questions_are_answered_skipped_and_taken_back_from_the_keyboard(browser, catalog):
    catalog.name_cluster(cluster_of(catalog, 34), "Grandma")
    catalog.regroup()
    look_alike(catalog, 1, 34, 0.5)
    start = decisions(catalog)
    with opened(browser, catalog, "questions") as page:
        title = page.locator("h1")
        expect(title).to_have_text("Is this Grandma?")
        press(page, "s", "Enter")
        expect(title).to_have_text("Who is this?")
        press(page, "ArrowLeft")
        expect(title).to_have_text("Is this Grandma?")
        page.evaluate("() => { for (const _ of 'nn') document.querySelector('[data-keys~=n]').click(); }")
        drawn(page)
        assert len(catalog.history()) == 2 and {mark[1] for mark in decisions(catalog)["marks"]} == {"different"}
        press(page, "ArrowLeft")
        assert decisions(catalog) == start

        eventually(lambda: not catalog.info().needs_regroup)
        look_alike(catalog, 1, 34, 0.5)
        page.reload()
        drawn(page)
        press(page, "y", "Enter")
        assert catalog.person("Grandma").faces == 3 + 12

        enter(page, MARKUP)
        expect(page.locator("#message")).to_contain_text(MARKUP)
        assert catalog.person(MARKUP).faces == 9
        press(page, "Delete")
        assert decisions(catalog)["ignored_faces"] == [(face_id,) for face_id in range(22, 29)]
        press(page, "Control+z")
        assert "ignored_faces" not in decisions(catalog)

        page.keyboard.type("<scr")
        expect(page.get_by_role("option").first).to_contain_text(MARKUP)
        press(page, "ArrowDown", "Enter")
        assert catalog.person(MARKUP).faces == 9 + 7
        for view in "people", f"person/{catalog.person(MARKUP).id}", "similar/13", "settings":
            go(page, view)
            expect(page.locator("main")).to_contain_text(MARKUP)
            assert page.locator("main script, main [src=x]").count() == 0


def test_an_answer_about_a_cluster_that_has_changed_is_refused_and_asked_afresh(browser, catalog):
    with opened(browser, catalog, "questions") as page:
        catalog.add_faces(vectors_of([0], seed=1), ["new.png"])
        catalog.regroup(quick=True)
        press(page, "Delete")
        expect(page.locator("#message")).to_contain_text("nothing was changed")
        expect(page.locator("figcaption")).to_contain_text("13 faces")
        assert decisions(catalog) == {}


def test_faces_are_selected_inspected_and_split_from_the_keyboard(browser, catalog):
    for face_id in 1, 13:
        person = catalog.name_cluster(cluster_of(catalog, face_id), "Grandma").person_id
    catalog.regroup()
    with opened(browser, catalog, f"person/{person}", served) as page:
        faces, before = shown(page, ".grid"), confirmed(catalog, person)
        press(page, "ArrowRight", "Space", "Shift+ArrowRight", "Enter")
        expect(page.locator("dialog dd").first).to_have_text(f"{faces[1]}, suggested")
        box, photograph = (page.wait_for_selector(part).bounding_box() for part in (".box", ".frame img"))
        assert (box["x"] - photograph["x"]) / photograph["width"] == pytest.approx(0.25, abs=0.01)
        assert box["height"] / photograph["height"] == pytest.approx(0.5, abs=0.01)
        press(page, "Escape", "c", "Enter")
        assert confirmed(catalog, person) == sorted(before + faces[:2])

        go(page, f"split?person={person}")
        expect(page.locator(".part")).to_have_count(2)
        assert [each.name for each in catalog.people()] == ["Grandma"]
        page.get_by_role("button", name="Give to someone else…").last.press("Enter")
        enter(page, "Great-aunt")
        expect(page.locator("h1")).to_have_text("Great-aunt")
        assert sorted(face.face_id for face in catalog.faces("Great-aunt")) == list(range(13, 22))


def test_every_view_fits_a_phone_in_the_dark_and_a_missing_photograph_has_a_placeholder(browser, catalog):
    person = catalog.name_cluster(cluster_of(catalog, 1), "W" * 200).person_id
    catalog.regroup()
    os.remove(catalog.faces(status="alone")[0].path)
    with opened(browser, catalog, "settings", viewport={"width": 340, "height": 700}, color_scheme="dark") as page:
        expect(page.locator(".chart circle")).to_have_count(3 * len(TUNE_PROBABILITIES))
        assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(20, 21, 24)"
        views = ["people", f"person/{person}", f"cluster/{cluster_of(catalog, 13)}", "questions", "similar/1"]
        for view in *views, "faces/alone":
            assert page.evaluate("document.documentElement.scrollWidth") <= 340, page.url
            go(page, view)
        expect(page.locator(".tile img")).to_have_attribute("src", "static/face.svg")
        page.locator(".tile .open").click()
        expect(page.locator("dialog")).to_contain_text("A photograph is missing")
