#!/usr/bin/env python3
"""Draw a made-up family, and take docs/review.png of the review page showing it. It needs Chromium on PATH."""

import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from playwright.sync_api import sync_playwright

import facestore

PICTURE = Path(__file__).parents[1] / "docs" / "review.png"
FAMILY = {  # faces, skin, hair, its length, glasses
    "Grandma": (46, "#f0c9a8", "#e4e4ea", 300, True),
    "Mum": (41, "#d9a07a", "#4a2c1a", 440, False),
    "Dad": (33, "#a86f4b", "#221a16", 230, False),
    "Grandpa": (27, "#e8b896", "#b9b9bd", 210, True),
    "Big sister": (22, "#c68a62", "#2b1b12", 400, False),
    "Aunt": (15, "#f3d0b5", "#b5532a", 360, False),
    "Uncle": (12, "#e2b08c", "#6b4a2b", 225, True),
}
UNNAMED = [
    (9, "#8a5a3c", "#17110e", 330, True),
    (7, "#f5d6bd", "#d9b45b", 420, False),
    (5, "#cf9a70", "#33261d", 220, False),
    (4, "#efc4a4", "#8c3b1e", 240, False),
]
WALLS = ("#bcd7ee", "#cfe6c8", "#f6e3b4", "#e8cfe0", "#d5d2ee")
SHIRTS = ("#3d6fb4", "#c8553d", "#3f8f6b", "#7a5aa6", "#d99a32")


def portrait(skin: str, hair: str, length: int, glasses: bool, rng: np.random.Generator) -> Image.Image:
    picture = Image.new("RGB", (480, 480), str(rng.choice(WALLS)))
    pen = ImageDraw.Draw(picture)
    pen.rounded_rectangle((110, 70, 370, length + 30), 125, hair)
    pen.ellipse((70, 380, 410, 640), str(rng.choice(SHIRTS)))
    pen.rounded_rectangle((205, 320, 275, 415), 30, skin)
    pen.ellipse((130, 115, 350, 365), skin)
    pen.chord((128, 90, 352, 270), 185, 355, hair)
    for x in 195, 285:
        pen.ellipse((x - 9, 226, x + 9, 248), "#2a2220")
        if glasses:
            pen.ellipse((x - 35, 203, x + 35, 271), outline="#3b3b44", width=6)
    if glasses:
        pen.line((228, 232, 252, 232), "#3b3b44", 6)
    pen.arc((198, 262, 282, 322), 25, 155, "#7d3630", 7)
    return picture


def fill(catalog: facestore.Catalog) -> None:
    rng = np.random.default_rng(1)
    for number, (faces, *looks) in enumerate([*FAMILY.values(), *UNNAMED]):
        paths = [catalog.path.with_name(f"{number}-{face}.png") for face in range(faces)]
        for path in paths:
            portrait(*looks, rng).save(path)
        vectors = rng.normal(size=128) + 0.5 * rng.normal(size=(faces, 128))
        catalog.add_faces(vectors, paths, boxes=[(0.15, 0.15, 0.7, 0.7)] * faces)
    catalog.regroup()
    for name, cluster in zip(FAMILY, catalog.clusters(), strict=False):
        catalog.name_cluster(cluster.id, name)
    catalog.regroup()


def take_picture(link: str) -> None:
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 620})
        page.goto(link)
        page.wait_for_selector(".card")
        page.evaluate("Promise.all([...document.images].map((image) => image.decode()))")
        page.screenshot(path=PICTURE)
    Image.open(PICTURE).convert("RGB").quantize(dither=Image.Dither.NONE).save(PICTURE, optimize=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, facestore.open(f"{folder}/library.db", create=True) as catalog:
        fill(catalog)
        command = [sys.executable, "-m", "facestore", "review", str(catalog.path)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
            try:
                take_picture(server.stdout.readline().strip())
            finally:
                server.send_signal(signal.SIGINT)


if __name__ == "__main__":
    main()
