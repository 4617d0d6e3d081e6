import json
import subprocess
import sys
import tracemalloc
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from stored import column, stored

from facestore.errors import InputError
from facestore.formats.tables import delimited, json_lines

VECTORS = [[0.5, -0.25], [1.0, 2.0]]


@pytest.fixture
def load(catalog, tmp_path):
    def load(content, name="faces.csv"):
        file = tmp_path / name
        if isinstance(content, dict):
            pq.write_table(pa.table(content), file := tmp_path / "faces.parquet")
        elif isinstance(content, list):
            (file := tmp_path / "faces.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in content))
        else:
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return catalog.import_files(file)

    return load


SAVED_AS = {
    "clean": 'image,name,embedding\n1,Zoë,"[0.5,-0.25]"\n2,,"[1,2]"\n',
    "Windows": '\ufeffImage,NAME,Embedding\r\n1,Zoë,"[0.5,-0.25]"\r\n2,,"[1,2]"',
    "tabs": "image\tname\tembedding\n1\tZoë\t[0.5,-0.25]\n2\t\\N\t[1,2]\n",
    "decimal commas": "sep=;\nimage;name;e0;e1\n1;Zoë;0,5;-0,25\n2;;1;2\n",
    "title and empty rows": 'Faces, by image\n,,\n\nimage,name,vector\n\n1,Zoë,"[0.5,-0.25]"\n,,\n \n2,,"[1,2]"\n,\n',
    "padded": "image , name , e0 , e1\n 1 , Zoë , 0.5 , -0.25\n 2 , , 1 , 2\n",
    "spaced": 'image, name, embedding\n1, "Zoë", "[0.5, -0.25]" \n2, NULL, "[1, 2]"\n',
    "old Mac": 'image,name,embedding\r1,Zoë,"[0.5,-0.25]"\r2,,"[1,2]"\r',
    "typographic minus": "image|name|e0|e1\n1|Zoë|0,5|\N{MINUS SIGN}0,25\n2||1|2\n",
    "pandas": ",image,name,0,1\n0,1.0,Zoë,0.5,-0.25\n1,2.0,,1.0,2.0\n",
    "R": '"","image","name","V1","V2"\n"1",1,"Zoë",0.5,-0.25\n"2",2,NA,1,2\n',
    "shuffled": "emb_1,name,emb_0,image\n-0.25,Zoë,0.5,1\n2,NULL,1,2\n",
    "nested": 'image,name,embedding\n1,Zoë,"[[0.5, -0.25]]"\n2,,"[[1, 2]]"\n',
    "other brackets": 'image,name,embedding\n1,Zoë,"{.5,-2.5e-1}"\n2,,"(1, 2,)"\n',
    "printed by numpy": 'image,name,embedding\n1,Zoë,"[ 0.5\n -0.25]"\n2,,[1. 2.]\n',
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_however_a_table_was_saved_it_gives_the_same_faces(catalog, load, text):
    assert load(text).unused == ()
    faces = [(face["path"], face["name"], face["embedding"]) for face in stored(catalog)]
    assert faces == [("1", "Zoë", VECTORS[0]), ("2", None, VECTORS[1])]


def test_numbered_columns_are_ordered_by_number(catalog, load):
    numbers = sorted(range(1, 41), key=str)
    report = load(f"image,mark1,mark2,{','.join(f'arc{n}' for n in numbers)}\n1,0,0,{','.join(map(str, numbers))}\n")
    assert column(catalog, "embedding") == [list(range(1, 41))]
    assert report.unused == ("mark1", "mark2")


def test_names_and_keys_that_look_like_something_else_stay_text(catalog, load):
    names = ["NA", "007", "1e5", "nan", "None", "true", "2020-01-01", "'t Hooft", "=1+1"]
    load("image,key,name,e0,e1\n" + "".join(f"{row},{name},{name},1,2\n" for row, name in enumerate(names)))
    assert column(catalog, "name") == column(catalog, "key") == names


def test_a_mark_for_a_gap_is_text_only_in_quotes(catalog, load):
    load('image,key,name,e0,e1\n1,NULL,"NULL",1,2\n2,"\\N",\\N,1,2\n3,NULL,"a,""NULL"",b",1,2\n')
    assert column(catalog, "key") == [None, "\\N", None]
    assert column(catalog, "name") == ["NULL", None, 'a,"NULL",b']


@pytest.mark.parametrize("sizes", [["9.375", "112.500"], ["80.125", "64"], ["1.2500", "1250"]])
def test_a_point_that_cannot_mark_thousands_is_a_decimal_point(catalog, load, sizes):
    load(f"image,e0,e1,crop_px\n1,1,2,{sizes[0]}\n2,1,2,{sizes[1]}\n")
    assert column(catalog, "crop_px") == [float(size) for size in sizes]


def test_a_number_with_both_a_point_and_a_comma_has_one_reading(catalog, load):
    load("image;e0;e1;crop_px\n1;1;2;1.250,5\n2;1;2;1,250.5\n")
    assert column(catalog, "crop_px") == [1250.5, 1250.5]


def test_a_vector_may_be_longer_than_the_csv_modules_usual_cell(catalog, load):
    assert load(f'image,embedding\n1,"[{",".join(["0.5" + "0" * 300] * 512)}]"\n').added == 1


@pytest.mark.parametrize(("name", "first"), [("faces.csv", "image,e0,e1"), ("faces.jsonl", "")])
def test_an_overlong_line_is_refused(load, name, first):
    with pytest.raises(InputError, match="line 2 is longer than 4,194,304"):
        load(f"{first}\n{'1' * 5_000_000}\n", name)


def test_text_that_is_not_utf8_is_named_by_its_line_deep_in_a_file(load):
    rows = b"".join(b'{"image": %d, "name": "Ann"}\n' % row for row in range(2000))
    with pytest.raises(InputError, match="line 2001 is not UTF-8"):
        load(rows + b'{"image": 1, "name": "Zo\xeb"}\n', "faces.jsonl")


@pytest.mark.parametrize(("field", "length"), [("name", 500_000), ("name", 5_000_000), ("embedding", 500_000)])
def test_a_long_text_that_parquet_repeats_is_refused_in_little_memory(catalog, tmp_path, field, length):
    rows, file = 4096, tmp_path / "faces.parquet"
    repeated = pa.DictionaryArray.from_arrays(pa.array([None] + [0] * (rows - 1), pa.int32()), ["x" * length])
    if field == "embedding":
        repeated = pa.ListArray.from_arrays(np.arange(rows + 1), repeated)
    table = pa.table({"image": range(rows), "embedding": [[1.0, 2.0]] * rows, field: repeated})
    pq.write_table(table, file, store_schema=False, compression="zstd", dictionary_pagesize_limit=1 << 24)
    tracemalloc.start()
    with pytest.raises(InputError, match=rf"faces\.parquet.*{field}"):
        catalog.import_files(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200e6


def test_only_parquet_needs_pyarrow(tmp_path):
    script = """
import sys
sys.modules["pyarrow"] = None
import facestore
catalog = facestore.open("library.db", create=True)
catalog.add_faces([[1, 2]], [1])
for ending in ["npz", "npy", "csv", "tsv", "jsonl"]:
    catalog.export(f"faces.{ending}")
    assert catalog.import_files(f"faces.{ending}").unchanged == 1
for step in (catalog.export, catalog.import_files):
    try:
        step("faces.parquet")
    except facestore.MissingExtraError as error:
        print(error)
"""
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.count("Parquet needs the parquet extra") == 2


def test_only_relative_paths_are_joined_to_the_files_folder(catalog, load, tmp_path):
    others = ["/photos/a.jpg", r"C:\Photos\a.jpg", "s3://bucket/a.jpg", "9223372036854775807", "007"]
    load("image,e0,e1\n" + "".join(f"{image},1,2\n" for image in ["./2019/a.jpg", *others]))
    assert column(catalog, "path") == [str(tmp_path / "2019" / "a.jpg"), *others]


@pytest.mark.parametrize(
    ("headings", "cells"),
    [
        ("box", '"[0.125, 0.25, 0.25, 0.5]"'),
        ("left,top,width,height", "0.125,0.25,0.25,0.5"),
        ("box_x,box_y,box_w,box_h,imageWidth,imageHeight", "0.125,0.25,0.25,0.5,800,400"),
        ("x,y,w,h,image_width,image_height", "100,100,200,200,800,400"),
        ("X1,Y1,X2,Y2,Image Width,Image Height", "100,100,300,300,800,400"),
        ("top,right,bottom,left", "0.25,0.375,0.75,0.125"),
        ("box,image_size", '"(100, 100, 200, 200)","(800, 400)"'),
    ],
)
def test_a_box_may_be_fractions_pixels_or_corners(catalog, load, headings, cells):
    load(f"image,e0,e1,{headings}\n1,1,2,{cells}\n")
    assert column(catalog, "box") == [[0.125, 0.25, 0.25, 0.5]]


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["2019-07-14", "2019/7/14", "20190714", "14.07.2019", "14 July 2019", "Jul 14, 2019", "43660"], "2019-07-14"),
        (["2019-07-14T16:30", "2019:07:14 16:30:00", "7/14/2019 4:30 PM", "43660.6875"], "2019-07-14T16:30"),
        (["2019-07-14 16:30:00+00", "2019-07-14T16:30Z", "1563121800", "1563121800000"], "2019-07-14T16:30"),
        (["199907141630", "19990714163000", "931969800", "931969800000"], "1999-07-14T16:30"),
        (["2019-W28-7", "20190714.0", "14-Jul-2019", "2019.7.14"], "2019-07-14"),
        (["20190714_163000", "2019-07-14 16:30 UTC", "Sun Jul 14 2019 16:30:00 GMT+0200"], "2019-07-14T16:30:00"),
        (["01.02.2019"], "2019-02-01"),
        (["", "NaT", "0000:00:00 00:00:00"], ""),
    ],
)
def test_times_are_read_in_their_usual_spellings(catalog, load, spellings, expected):
    load("image;e0;e1;taken\n" + "".join(f"{row};1;2;{time}\n" for row, time in enumerate(spellings)))
    assert {(taken or "")[: len(expected) or None] for taken in column(catalog, "taken")} == {expected}


@pytest.mark.parametrize(("clue", "expected"), [("14/07/2019", "2019-02-01"), ("07/14/2019", "2019-01-02")])
def test_a_later_date_settles_whether_the_day_comes_first(catalog, load, monkeypatch, clue, expected):
    monkeypatch.setattr(delimited, "CHUNK_TEXT", 256)
    load("image,e0,e1,taken\n" + "".join(f"{row},1,2,01/02/2019\n" for row in range(99)) + f"99,1,2,{clue}\n")
    assert column(catalog, "taken")[0].startswith(expected)


@pytest.mark.parametrize(
    "text", ['embedding\n1,Grandma,1,"[1,2]"\n2,Person 3,2,\n', "e0,e1\n1,Grandma,1,1,2\n2,Person 3,2,,\n"]
)
def test_a_face_may_have_no_vector_yet(catalog, load, text):
    load(f"image,name,key,{text}")
    assert column(catalog, "embedding") == [[1, 2], None]


BAD_ROWS = {
    '9,"[0,0]",,,': "",
    '9,"[NaN,1]",,,': "",
    '9,"[1e60,1]",,,': "",
    '9,"[1,2,3]",,,': "3",
    '9,"[1,x]",,,': "not a list of numbers",
    '9,"[1,2",,,': "matching brackets",
    "9,[1 ... 2],,,": "shortened",
    '9,"[[1,2],[3,4]]",,,': "several lists",
    "9,[1,2],,,": "5 cells but has 6; put quotes",
    '9,"[1,2]"': "5 cells but has 2",
    "Total,,,,": "row of totals",
    ',"[1,2]",,,': "image '' is empty",
    '9,"[1,2]","[10,10,50,50]",,': "in pixels; add image_width",
    '9,"[1,2]","[0.1,null,0.5,0.5]",,': "box",
    '9,"[1,2]",,01/02/2019,': "day or its month first",
    '9,"[1,2]",,July 2019,': "not a date",
    '9,"[1,2]",,2019-02-30,': "not a date",
    '9,"[1,2]",,,caf\udce9': "not UTF-8",
    '9,"[1,2]",,,"Grandma\n10,[1 2],,,\n': "",
}


@pytest.mark.parametrize(("row", "cause"), BAD_ROWS.items(), ids=range(len(BAD_ROWS)))
def test_a_bad_row_is_named_by_its_line_and_nothing_is_kept(catalog, load, monkeypatch, row, cause):
    monkeypatch.setattr(delimited, "CHUNK_TEXT", 512)
    sound = "".join(f'{image},"[1,\n2]",,,\n\n' for image in range(100, 200))
    with pytest.raises(InputError, match=rf"faces\.csv line 303\b.*{cause}"):
        load(f"Title\nimage,embedding,box,taken,name\n{sound}{row}\n".encode(errors="surrogateescape"))
    assert stored(catalog) == []


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("photo;e0;e1\n1;1;2\n", "no 'image'.*it has 'photo', 'e0', 'e1'"),
        ("image,encoding\n1,[1 2]\n", "no 'embedding'"),
        ("image,path,e0,e1\n", "both 'image' and 'path'"),
        ("image,e0,e1,e3\n", "number 2 next, but have 'e3'"),
        ("image,e0,e1,v0,v1\n", "could start at 'e0' or at 'v0'"),
        ("image,e0,e1\n1,nan,nan\n", "line 2"),
        ("image,e0,e1\n1,1,\n", "line 2"),
        ("image,key,x,y,w,e0,e1\n", "'x', 'y', 'w' but no 'h'"),
        ('image,e0,e1,note\n1,1,2,"open\n2,3,4,\n', "line 2 has an unclosed quote"),
        ("image;e0;e1;crop_px\n1;1;2;1,200\n", "line 2: the crop_px '1,200' is ambiguous"),
        ("image;e0;e1;crop_px\n1;1;2;1.250\n2;1;2;98,5\n", "line 2: the crop_px '1.250' is ambiguous: write 1250 or"),
        ("image;e0;e1;image_width;image_height\n1;1;2;12.000;3.000\n", "line 2: the image size '3.000' is ambiguous"),
        ("image;e0;e1;x;y;w;h\n1;1;2;1.250;300;80;80\n", "line 2: the box '1.250' is ambiguous"),
        ("image,e0,e1\n1,1,two\n", "line 2: the embedding .*'two'"),
        ('image,e0,e1,note\n1,1,2,"open\n', "line 2 has an unclosed quote"),
        ([{"image": 1, "embedding": [1, 10**400]}], "line 1: the embedding"),
        ("image,e0,e1\n1,1,2\n".encode("utf-16"), "not UTF-8"),
        ([{"image": 1, "embedding": [1, 2]}, [1, 2]], "line 2 is not one face"),
        ([{"image": 1, "embedding": [1, 2]}, {"embedding": [1, 2]}], "line 2: the image None is empty"),
        ([{"image": 1, "embedding": [1, 2], "name": ["a"]}], "line 1: the name .* is neither text"),
        ({"image": [1, 2, 3], "embedding": [[1.0, 2], [1, 2], [1]]}, "row 2: the embedding has 1 numbers"),
        ({"image": [1, 2], "embedding": [[1.0, 2], [None, 2]]}, "row 1"),
        ({"image": [1], "embedding": [np.ones(20_000)]}, "more than 16,384 numbers"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(catalog, load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)
    assert stored(catalog) == []


@pytest.mark.parametrize("name", ["faces.npz", "faces.npy", "faces.csv", "faces.jsonl", "faces.parquet", "faces.xlsx"])
def test_noise_is_refused_by_the_files_name(load, name):
    with pytest.raises(InputError, match=name):
        load(np.random.default_rng(0).bytes(3000), name)


@pytest.mark.parametrize("text", ["image,embedding", "image,embedding\n", "image,embedding\n\n,\n"])
def test_a_header_alone_adds_nothing(load, text):
    assert load(text).added == 0


def test_json_rows_may_differ_in_keys_and_types(catalog, load, monkeypatch):
    monkeypatch.setattr(json_lines, "CHUNK_TEXT", 120)
    report = load(
        [
            {"image": 1, "embedding": VECTORS[0], "name": float("nan")},
            {"image": "/a.jpg", "embedding": "[1,2]", "name": "2020-01-01"},
            {"image": 1, "box": {"x": 0.5, "y": 0.5, "w": 0.25, "h": 0.25}, "name": "Grandma", "score": 1},
            {"image": "1", "embedding": [[3, 4]], "box": None},
        ]
    )
    assert column(catalog, "embedding") == [*VECTORS, None, [3, 4]]
    assert column(catalog, "name") == [None, "2020-01-01", "Grandma", None]
    assert column(catalog, "box") == [None, None, [0.5, 0.5, 0.25, 0.25], None]
    assert report.unused == ("score",)


@pytest.mark.parametrize(
    "vectors",
    [
        {"embedding": pa.array(VECTORS, pa.list_(pa.float32(), 2))},
        {"embedding": pa.array(VECTORS, pa.large_list(pa.float64()))},
        {"embedding": pa.FixedShapeTensorArray.from_numpy_ndarray(np.array(VECTORS, np.float16))},
        {"embedding": [[vector] for vector in VECTORS]},
        {"embedding": [str(vector) for vector in VECTORS]},
        {"0": [0.5, 1], "1": [-0.25, 2]},
    ],
    ids=["fixed", "large", "tensor", "nested", "text", "numbered"],
)
def test_parquet_columns_may_have_any_fitting_type(catalog, load, vectors):
    report = load(
        {
            "image": [1, 2],
            "key": [2**60 + 1, None],
            "name": pa.array(["Grandma", None]).dictionary_encode(),
            "taken": pa.array([datetime(2019, 7, 14, 16, 30), None], pa.timestamp("ns")),
            "box": [{"x": 0.5, "y": 0.5, "w": 0.25, "h": 0.25, "score": 1}, None],
            **vectors,
        }
    )
    assert column(catalog, "embedding") == VECTORS
    assert column(catalog, "key") == [str(2**60 + 1), None]
    assert column(catalog, "name") == ["Grandma", None]
    assert column(catalog, "taken") == ["2019-07-14T16:30:00", None]
    assert column(catalog, "box") == [[0.5, 0.5, 0.25, 0.25], None]
    assert report.unused == ("box.score",)
