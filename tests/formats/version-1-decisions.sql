-- A synthetic catalog with every kind of decision and its history, written by the release that had format version 1, as
-- the sqlite3 shell's .dump gives it after the three pragmas that a dump leaves out. Never edit it.
PRAGMA page_size = 16384;
PRAGMA application_id = 1178682181;
PRAGMA user_version = 1;
PRAGMA foreign_keys=OFF;
BEGIN TRANSACTION;
CREATE TABLE embedding_model (
    -- The user's. The one model that made every vector. There is always exactly one row.
    id        INTEGER PRIMARY KEY CHECK (id = 1),
    name      TEXT CHECK (length(name) BETWEEN 1 AND 200),  -- NULL until an import declares it
    dimension INTEGER CONSTRAINT "a vector has 2 to 4096 dimensions"
              CHECK (dimension BETWEEN 2 AND 4096)          -- NULL until the first vector sets it
) STRICT;
INSERT INTO embedding_model VALUES(1,'first',16);
CREATE TABLE images (
    -- The user's. A photograph, with or without faces. Deleting it deletes its faces.
    id            INTEGER PRIMARY KEY AUTOINCREMENT CHECK (id > 0),
    path          TEXT NOT NULL UNIQUE CHECK (path <> ''),  -- or the app's integer key, in decimal
    width         INTEGER CHECK (width > 0),                -- pixels, as displayed
    height        INTEGER CHECK (height > 0),
    taken         TEXT CONSTRAINT "taken is an ISO 8601 date or time, such as 2019-07-14T16:30:00"
                  CHECK (taken IS NULL OR (taken GLOB '[0-9][0-9][0-9][0-9]-*' AND julianday(taken) IS NOT NULL)),
    file_size     INTEGER CHECK (file_size >= 0),           -- bytes; this and the rest are set by a scan
    modified_ns   INTEGER,                                  -- nanoseconds since 1970; NULL asks for a new scan
    fingerprint   TEXT,                                     -- of the content, to follow a moved file
    sidecar_stamp TEXT                                      -- sizes and times of its XMP sidecars when last read
) STRICT;
INSERT INTO images VALUES(1,'/photos/1.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(2,'/photos/2.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(3,'/photos/3.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(4,'/photos/4.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(5,'/photos/5.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(6,'/photos/6.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(7,'/photos/7.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(8,'/photos/8.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(9,'/photos/9.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(10,'/photos/10.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(11,'/photos/11.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(12,'/photos/12.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(13,'/photos/13.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(14,'/photos/14.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(15,'/photos/15.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(16,'/photos/16.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(17,'/photos/17.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(18,'/photos/18.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(19,'/photos/19.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(20,'/photos/20.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(21,'/photos/21.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(22,'/photos/22.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(23,'/photos/23.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(24,'/photos/24.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(25,'/photos/25.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(26,'/photos/26.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(27,'/photos/27.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(28,'/photos/28.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(29,'/photos/29.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(30,'/photos/30.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(31,'/photos/31.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(32,'/photos/32.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(33,'/photos/33.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(34,'/photos/34.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(35,'/photos/35.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(36,'/photos/36.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(37,'/photos/37.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(38,'/photos/38.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(39,'/photos/39.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(40,'/photos/40.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(41,'/photos/41.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(42,'/photos/42.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(43,'/photos/43.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(44,'/photos/44.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(45,'/photos/45.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(46,'/photos/46.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(47,'/photos/47.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(48,'/photos/48.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(49,'/photos/49.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(50,'/photos/50.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(51,'/photos/51.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(52,'/photos/52.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(53,'/photos/53.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(54,'/photos/54.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(55,'/photos/55.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(56,'/photos/56.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(57,'/photos/57.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(58,'/photos/58.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(59,'/photos/59.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO images VALUES(60,'/photos/60.jpg',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE faces (
    -- The user's. A face in a photograph. Ids rise in the order of import. Deleting it deletes its decisions.
    id         INTEGER PRIMARY KEY AUTOINCREMENT CHECK (id > 0),
    image_id   INTEGER NOT NULL REFERENCES images,
    key        TEXT CHECK (key <> ''),                       -- the app's own id for the face; unique
    box_left   REAL,                                         -- fractions of the photograph as displayed;
    box_top    REAL,                                         -- a box may overhang the edge
    box_width  REAL,
    box_height REAL,
    crop_px    REAL CHECK (crop_px > 0 AND crop_px <= 1e6),  -- the side of the face in the photograph, in pixels
    CONSTRAINT "a box is left, top, width and height as fractions of the photograph, or four NULLs" CHECK (
        coalesce(box_left, box_top, box_width, box_height) IS NULL
        OR (box_width > 0 AND box_width <= 2 AND box_left < 1 AND box_left + box_width > 0
            AND box_height > 0 AND box_height <= 2 AND box_top < 1 AND box_top + box_height > 0) IS TRUE)
) STRICT;
INSERT INTO faces VALUES(1,1,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(2,2,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(3,3,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(4,4,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(5,5,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(6,6,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(7,7,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(8,8,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(9,9,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(10,10,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(11,11,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(12,12,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(13,13,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(14,14,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(15,15,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(16,16,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(17,17,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(18,18,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(19,19,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(20,20,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(21,21,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(22,22,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(23,23,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(24,24,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(25,25,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(26,26,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(27,27,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(28,28,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(29,29,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(30,30,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(31,31,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(32,32,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(33,33,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(34,34,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(35,35,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(36,36,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(37,37,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(38,38,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(39,39,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(40,40,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(41,41,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(42,42,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(43,43,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(44,44,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(45,45,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(46,46,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(47,47,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(48,48,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(49,49,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(50,50,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(51,51,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(52,52,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(53,53,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(54,54,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(55,55,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(56,56,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(57,57,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(58,58,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(59,59,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO faces VALUES(60,60,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE vectors (
    -- The user's. A face's embedding, if it has one yet. Apart from `faces`, so that the views read few pages.
    face_id   INTEGER PRIMARY KEY REFERENCES faces,
    embedding BLOB NOT NULL  -- little-endian float32 as the model gave them: not necessarily of unit length
) STRICT;
INSERT INTO vectors VALUES(1,X'ae47813f0ad723bc8fc2f53c000000000ad7a3bc0ad7233ccdcc4c3d0ad7233d8fc2f5bccdcc4cbd0ad7a3bc00000000ec51b8bd0ad723bccdcc4cbd8fc2f5bc');
INSERT INTO vectors VALUES(2,X'48e17a3f0ad723bc0ad7a33c0ad7233d0ad723bccdcc4c3d8fc2f5bc0ad7233c0ad7233d000000008fc2f5bc0ad723bd0ad7a3bc0ad7233c0ad723bd0ad723bc');
INSERT INTO vectors VALUES(3,X'a4707d3f0ad7a33c0ad7233c0ad7233c8fc2f5bc0ad723bc8fc2f53c8fc2753dcdcc4cbd8fc2753dcdcc4c3d8fc2f53c0ad7233c0ad723bc8fc2753d0ad7a33d');
INSERT INTO vectors VALUES(4,X'c3f5883fcdcc4c3d0ad7233ccdcc4cbd000000808fc2f53ccdcc4cbd0ad7a33c0ad7a33c8fc2f53ccdcc4cbd8fc2f5bc0ad7a3bccdcc4cbd295c8f3d0ad7a3bc');
INSERT INTO vectors VALUES(5,X'ae47813f0ad723bc8fc2753dcdcc4c3d8fc2f53cec51b8bd000000008fc2f53c0ad7233d0ad7a3bc295c8f3dcdcc4cbd8fc2f5bc0ad7233d000000000ad7a33d');
INSERT INTO vectors VALUES(6,X'ae47813f8fc2f5bc0ad7a3bc0ad723bdcdcc4cbd8fc2f53c0ad7a33ccdcc4c3d8fc2f5bc295c8f3d0ad723bc8fc2753d0ad7a3bc8fc2f5bc0ad7233c0ad7233d');
INSERT INTO vectors VALUES(7,X'5c8f423f0ad7233fcdcc4cbd8fc275bd0ad7a33c0ad7233d0ad723bc0ad723bd8fc2f53ccdcc4cbd8fc2f5bc0ad7a33cec51b8bd0ad7a33c0ad7a3bc00000000');
INSERT INTO vectors VALUES(8,X'0000403f1f852b3f8fc2f53c8fc2f5bc8fc2753d8fc2f53c8fc2f53ccdcc4c3d8fc2f53c8fc2f53c000000008fc275bd0ad723bc8fc2f5bc8fc275bd0ad7233c');
INSERT INTO vectors VALUES(9,X'48e13a3f52b81e3f0ad723bd0ad7233c0ad7233ccdcc4c3d000000800ad7233d8fc2753dcdcc4c3dec51b8bdcdcc4c3d0ad7233c0ad7a33c0ad7233c0ad7a33c');
INSERT INTO vectors VALUES(10,X'5c8f423f6666263f0ad7a3bd000000808fc2f5bc0ad7233d0ad723bc000000008fc2f5bc0ad7a3bc000000808fc275bd0ad7233c00000080cdcc4cbdcdccccbd');
INSERT INTO vectors VALUES(11,X'b81e453f6666263f0ad7a3bc0ad723bc295c8f3d00000080000000008fc275bd295c8f3d0ad7233d0ad7233d000000000ad7233d0ad7233c0ad7a33c0ad723bc');
INSERT INTO vectors VALUES(12,X'd7a3303f3333333f0ad7a3bd0ad723bc0ad723bc0ad723bd0ad7a33c0ad723bc0ad7a3bc0ad7a33c0ad7a3bc8fc2753d0ad7233c0ad7a3bc0ad7a3bdcdcc4cbd');
INSERT INTO vectors VALUES(13,X'0ad7233d00000080a4707d3f295c8f3dcdcc4cbd0ad7a3bc0ad7a3bc0ad7a33c8fc2f5bc0ad7a3bc8fc275bd8fc2f53c8fc2f53c0ad7a3bc0ad7233ccdcc4cbd');
INSERT INTO vectors VALUES(14,X'0ad7a3bc8fc2753dae47813fec51b83d8fc2f5bc0ad7a33c0ad723bc0ad7a33c000000800ad7a3bc8fc2f5bc8fc2f53d000000800ad7a3bd8fc2f5bc8fc2f53c');
INSERT INTO vectors VALUES(15,X'0ad7a3bccdcc4c3db81e853f0ad723bc0ad7a3bc0ad723bd8fc2f5bc8fc275bdcdcc4c3d8fc2753dcdcc4cbdcdcc4cbd295c8fbd0ad723bd8fc2f5bdcdcc4cbd');
INSERT INTO vectors VALUES(16,X'cdcc4c3d0ad723bc0ad7833f0ad7a3bc295c8f3d0ad7233c0ad7a3bccdcccc3d0ad723bccdcc4cbd0ad7233c000000800ad7233d0ad723bd8fc2f53c8fc2f53c');
INSERT INTO vectors VALUES(17,X'8fc2f5bc0ad7233cec51783fec51b83d8fc2f5bc0ad7a3bc0ad723bd0ad723bc000000808fc2f53c0ad7a3bc0ad723bc8fc275bd8fc2f5bcae47e13d0ad7233d');
INSERT INTO vectors VALUES(18,X'8fc2f5bccdcc4cbd8fc2753f00000080000000008fc2f5bccdcc4cbd8fc2753d0ad7a33c0ad723bc0ad723bc0ad7a3bc8fc2f5bd000000000ad723bd0ad723bd');
INSERT INTO vectors VALUES(19,X'8fc2f5bc8fc2f53c3333333f9a99193f8fc2f53c8fc2f53c0ad723bd0ad7a33c0ad723bc0ad7233ccdcc4cbd8fc2f53ccdcc4c3d8fc2f53c0ad7a33c9a9919be');
INSERT INTO vectors VALUES(20,X'0ad7233c00000080a4703d3fae47213f000000000ad7a33c0ad723bc0ad7a3bccdcc4c3d0ad723bd0ad7233d0ad7233c8fc2f5bc0ad723bc0ad723bd8fc2f53c');
INSERT INTO vectors VALUES(21,X'0ad7233c0ad7a3bc8fc2353f1f852b3f0ad7233d000000800ad7a33c0ad7a3bc000000000ad723bc0ad7233c8fc275bd8fc2f53c0ad723bc0ad7233c0ad723bc');
INSERT INTO vectors VALUES(22,X'0ad7233c0ad723bdcdcc4c3f3d0a173f0ad723bd0ad7233c8fc2753d0ad7233c0ad723bc8fc275bd0ad723bc00000080295c8f3d0ad7a33c8fc275bd0ad7a33d');
INSERT INTO vectors VALUES(23,X'0ad7a3bc0ad723bd295c4f3fc3f5283f0ad723bc0ad7233c8fc2f53c0ad7233d8fc275bd0ad7a33d0ad7233d0ad7a3bc8fc2f5bc0ad723bd000000008fc2f5bc');
INSERT INTO vectors VALUES(24,X'8fc2f5bc8fc2f53c5c8f423f0ad7233f8fc2f53ccdcc4c3d0ad723bd0ad7a3bc0ad7233d8fc2f53c0ad7233ccdcc4c3d0ad723bd8fc275bd8fc2f5bc00000000');
INSERT INTO vectors VALUES(25,X'8fc2f5bc0ad7a3bc0ad723bd0ad7a3bc8fc2753f0ad7233c8fc2f53c0ad7a3bc0ad723bc0ad7a3bc0ad7a33c000000008fc2753d0ad723bd0ad7233c0ad7a33c');
INSERT INTO vectors VALUES(26,X'0ad723bc0ad7a33c8fc275bd0ad7a33d3333733f0ad7233d0ad723bdcdcc4c3d0ad7a3bc0ad7233c000000000ad7233d0ad723bc8fc2f5bd8fc2f5bc0ad7233c');
INSERT INTO vectors VALUES(27,X'0ad7a3bc8fc2f53c0ad7233d0ad723bcd7a3703f8fc2753d0ad7233d0ad723bc0ad7a33d0ad723bccdcc4cbd0ad723bc0ad7233d0ad723bd0ad7a33d0ad723bd');
INSERT INTO vectors VALUES(28,X'0ad7233d0ad7a33c0ad723bc0ad7233dd7a3703fcdcc4c3d000000800ad7a3bc8fc2f53c0ad7233d8fc2f53c0ad7a33d0ad7233dcdcc4c3d0ad7a3bc00000000');
INSERT INTO vectors VALUES(29,X'0ad7a33c000000800ad7233c0ad7a33c0ad7833f000000800ad723bc8fc2f5bc0ad723bdcdcc4c3d000000808fc2f53ccdcc4cbd0ad7a3bd0ad723bdcdcc4c3d');
INSERT INTO vectors VALUES(30,X'0ad7233d0ad7233c8fc2f5bc0ad723bca4707d3f0ad723bccdccccbd8fc2f5bc0ad723bc8fc2753d0ad7233c8fc2753d0ad7a3bc0ad723bc0ad723be0ad7a33c');
INSERT INTO vectors VALUES(31,X'0ad7a33c295c8f3d0ad7a3bc000000008fc2f5bc3333733f8fc2f5bc0ad723bccdcc4c3d000000008fc2f5bc0ad7233c0ad7233c8fc2f5bccdcc4c3d0ad7a3bd');
INSERT INTO vectors VALUES(32,X'0ad723bc8fc2f53ccdcc4cbd0ad7233ccdcc4c3d5c8f823f295c8fbd8fc2f5bccdcc4c3d0ad7233c000000800ad7a33c8fc2f53c8fc2f5bc0ad723bc0ad7233c');
INSERT INTO vectors VALUES(33,X'0ad7a3bc0ad723bccdcc4c3d0ad723bd0ad7a33d713d8a3f295c8fbd0ad723bc0ad7233c8fc2f5bc8fc2f5bc0ad723bc8fc2f53c0ad7a3bc295c8f3d0ad7233c');
INSERT INTO vectors VALUES(34,X'000000808fc2753d8fc2f53c0ad7233c0ad723bcc3f5883f8fc2f53c0ad723bc8fc275bd0ad7233ccdcc4cbd295c8fbd0ad723bc0ad7233ccdcc4c3d0ad7233c');
INSERT INTO vectors VALUES(35,X'8fc2f53ccdcc4cbd00000080000000008fc2f53c0000803f8fc2f53c0ad7a3bc0ad7233c0ad7a33ccdcc4cbd0ad7233c0ad723bc0ad7a3bd0ad7233d0ad723bc');
INSERT INTO vectors VALUES(36,X'8fc2f5bc0ad7a3bc0ad7233c8fc2753d0ad723bc5c8f823fcdcc4c3d0ad7a33c0ad7233d0ad7a3bc8fc2f53c000000800ad7233d0ad723bd8fc2f5bccdcc4c3d');
INSERT INTO vectors VALUES(37,X'0ad723bc0ad723bc000000008fc2f5bccdcc4c3dcdcc4cbda4707d3f0ad7233c000000808fc2f5bc8fc2f5bc0ad7a33c0ad723bd8fc2f53c8fc275bd0ad7a3bc');
INSERT INTO vectors VALUES(38,X'00000000cdcc4cbd8fc2f53c000000800ad723bd8fc275bdd7a3703f00000000cdcc4cbdcdcc4cbd0ad723bcec51b83d0ad7233c8fc2f53c0ad7233c8fc2f53c');
INSERT INTO vectors VALUES(39,X'cdcc4cbd0ad7a3bc0ad7233c000000800ad723bc8fc2f5bca4707d3f8fc2f5bccdccccbdcdcc4cbd0ad7a33c8fc2753d295c8f3d000000000ad7233d0ad7233d');
INSERT INTO vectors VALUES(40,X'8fc2f5bc295c8fbd00000000295c8fbd0ad723bc0ad7a33cd7a3703f00000000cdcc4c3d0ad7233c0ad7a33c0ad7233d295c8f3d0ad7233ccdcc4c3d00000080');
INSERT INTO vectors VALUES(41,X'0ad7a3bc0ad7233c0ad7a3bc0ad7a3bc0ad7a3bcec51b8bd0000803fcdcc4cbd000000808fc2753d0ad7a3bc0ad7a3bccdcc4c3d0ad7a33c0ad7233d0ad723bc');
INSERT INTO vectors VALUES(42,X'8fc2f53c8fc2f5bc8fc2f5bc0ad7a33c0ad7a3bc8fc2f53ccdcc8c3f295c8fbd8fc2f5bc0ad7233d0ad723bccdcc4c3d0ad723bd0ad7233c0ad723bc0ad7233c');
INSERT INTO vectors VALUES(43,X'0ad7233ccdcc4cbd0ad723bd8fc2753d0ad7233c0000000000000080ae47813fcdcc4cbd0ad723bdcdcc4c3d0ad7233c8fc2f53c0ad7a3bc8fc2753d0ad7233c');
INSERT INTO vectors VALUES(44,X'0ad7a33c0ad7a33c8fc2f5bc295c8fbd0ad723bd295c8f3dcdcc4c3da4707d3f0ad723bc0ad7233d0ad723bccdcc4cbdcdcc4c3d0ad7a33ccdccccbd0ad723bc');
INSERT INTO vectors VALUES(45,X'0ad7233c0ad7a33c0ad7233c8fc2f5bc000000800ad7233c0ad723bca4707d3fcdcc4c3d0ad723bd0ad723bc0ad7a3bd0ad7a33c8fc2f53c0ad7a33c0ad7233d');
INSERT INTO vectors VALUES(46,X'0ad7a33c0ad7233c0ad7a33c0ad723bccdcc4c3d0ad723bc8fc275bd0ad7833f295c8f3d0ad723bd000000808fc2f5bc0ad7a3bc00000000cdcc4cbd0ad723bc');
INSERT INTO vectors VALUES(47,X'8fc275bd0ad7a3bccdcc4cbd0ad723bd295c8fbdcdcc4c3d0ad7a33c1f856b3f0ad7a3bc8fc2f5bc8fc2f5bc8fc275bd8fc2f53c0ad7a3bc0ad7a33c0ad7a33c');
INSERT INTO vectors VALUES(48,X'8fc2753d295c8fbd295c8f3dcdcc4c3d0ad7a33ccdcccc3d0ad7233c0ad7833f8fc2f5bccdcc4c3d0ad7233c0ad7a3bc0ad7a33d0ad723bc000000000ad723bc');
INSERT INTO vectors VALUES(49,X'8fc2f5bc0ad7a33c8fc2f53c0ad7233cec51b8bd0ad7233d0ad723bccdcc4cbd5c8f823f0ad7a33c0ad723bdcdcccc3dcdcc4cbd295c8fbdcdcc4cbd8fc2753d');
INSERT INTO vectors VALUES(50,X'0ad723bc0ad723bc000000800ad7a3bc8fc2f5bc8fc2f5bc8fc2f53c0ad7233d8fc2753f0ad7233c8fc2f53c0ad723bd0ad7a3bc0ad723bdcdcc4cbd00000000');
INSERT INTO vectors VALUES(51,X'8fc2f5bc8fc2f53c000000800ad7a33c0ad723bc8fc2f5bc0000008000000080ec51783f0ad7a33c8fc2f53c0ad7233c295c8f3d8fc2f5bc0ad7a33c0ad7a3bc');
INSERT INTO vectors VALUES(52,X'0ad7233c8fc2f5bc0ad7233d0ad7233ccdcc4c3dcdcc4cbd0ad7a3bc0ad723bd48e17a3f8fc2f5bc0000008000000080000000800ad7a3bc0ad7233c0ad7233d');
INSERT INTO vectors VALUES(53,X'0ad723bd00000000000000800ad7a33c00000080000000800ad723bd000000008fc2753f0ad7a33c00000080000000000ad723bd8fc2f53c8fc2f53c8fc2f53c');
INSERT INTO vectors VALUES(54,X'ec51b83d00000080cdcc4c3d000000800ad7a33c0ad7233c0ad7233c8fc2f53ca4707d3f000000000ad7a33c295c8f3d8fc2f5bc295c8fbd0ad7a3bc00000000');
INSERT INTO vectors VALUES(55,X'0ad7233c00000000cdcc4c3d0ad7233d000000800ad7a3bc0ad723bc0ad723bc0ad723bcd7a3703f0ad7a3bc0ad7a3bc0ad723bc0ad723bc8fc2f53c0ad7a3bc');
INSERT INTO vectors VALUES(56,X'0ad7a3bc0ad7a33c0ad723bc0ad7233c8fc2f53c0ad7a33c0ad7233c0ad723bc8fc2f53cae47813f0ad7a3bc0ad723bccdcc4cbd0ad723bd0ad7a3bd8fc2f5bc');
INSERT INTO vectors VALUES(57,X'cdcc4c3d0ad7a3bc8fc2f53c000000808fc2f5bccdcc4c3d0ad7a33c295c8fbd0ad7233d8fc2753f0ad723bc8fc2f53c0ad723bc0ad7233d8fc2f53c8fc275bd');
INSERT INTO vectors VALUES(58,X'0ad7a3bc0ad7233c0ad7a3bc0ad723bc8fc2f53c0ad7233c0ad723bd0ad7233c0ad7a3bc3333733fcdcc4cbd0ad7233c0000008000000000cdcc4cbd0ad723bc');
INSERT INTO vectors VALUES(59,X'0ad723bd0ad723bd0ad723bc8fc275bd8fc2f53ccdcccc3d0ad7a33c0ad723bd0ad723bcd7a3703f0ad7a3bc0ad7a33c0ad7a33c0ad723bd0ad7233ccdcc4c3d');
INSERT INTO vectors VALUES(60,X'295c8f3d8fc2f5bc8fc2f5bc000000008fc2f5bd0ad7a3bc0ad723bc0ad7a3bc8fc275bda4707d3f8fc2f5bc8fc2f53c0ad723bd0ad723bc0ad723bc0ad7a33c');
CREATE TABLE people (
    -- The user's. Two people may share a name. Deleting a person deletes the decisions about them, and no face.
    id     INTEGER PRIMARY KEY AUTOINCREMENT CHECK (id > 0),
    name   TEXT NOT NULL CONSTRAINT "a name has 1 to 200 characters" CHECK (trim(name) <> '' AND length(name) <= 200),
    born   TEXT CONSTRAINT "born is a date, such as 1950-03-21"
           CHECK (born IS date(born, '+0 days')),           -- never suggested in a photograph dated earlier
    hidden INTEGER NOT NULL DEFAULT 0 CHECK (hidden IN (0, 1))  -- left out of listings; still grouped
) STRICT;
INSERT INTO people VALUES(1,'Grandma','1950-03-21',0);
INSERT INTO people VALUES(2,'Aunt',NULL,0);
INSERT INTO people VALUES(3,'Cousin',NULL,0);
INSERT INTO people VALUES(4,'Uncle',NULL,0);
INSERT INTO people VALUES(6,'Neighbour',NULL,1);
INSERT INTO people VALUES(8,'Nephew',NULL,0);
CREATE TABLE confirmations (
    -- The user's. "This face is this person." One person may be confirmed twice in a photograph, as in a mirror.
    face_id   INTEGER PRIMARY KEY REFERENCES faces,
    person_id INTEGER NOT NULL REFERENCES people
) STRICT, WITHOUT ROWID;
INSERT INTO confirmations VALUES(1,1);
INSERT INTO confirmations VALUES(7,2);
INSERT INTO confirmations VALUES(8,2);
INSERT INTO confirmations VALUES(9,2);
INSERT INTO confirmations VALUES(21,3);
INSERT INTO confirmations VALUES(55,6);
INSERT INTO confirmations VALUES(56,6);
INSERT INTO confirmations VALUES(57,6);
INSERT INTO confirmations VALUES(41,8);
INSERT INTO confirmations VALUES(42,8);
CREATE TABLE rejections (
    -- The user's. "This face is not this person." It stays free for anyone else.
    face_id   INTEGER NOT NULL REFERENCES faces,
    person_id INTEGER NOT NULL REFERENCES people,
    PRIMARY KEY (face_id, person_id)
) STRICT, WITHOUT ROWID;
INSERT INTO rejections VALUES(6,1);
INSERT INTO rejections VALUES(10,1);
INSERT INTO rejections VALUES(11,1);
INSERT INTO rejections VALUES(12,1);
INSERT INTO rejections VALUES(13,3);
INSERT INTO rejections VALUES(14,3);
INSERT INTO rejections VALUES(15,3);
INSERT INTO rejections VALUES(16,3);
INSERT INTO rejections VALUES(17,3);
INSERT INTO rejections VALUES(18,3);
INSERT INTO rejections VALUES(22,3);
INSERT INTO rejections VALUES(23,3);
INSERT INTO rejections VALUES(24,3);
INSERT INTO rejections VALUES(37,8);
INSERT INTO rejections VALUES(38,8);
INSERT INTO rejections VALUES(39,8);
INSERT INTO rejections VALUES(40,8);
CREATE TABLE ignored_faces (
    -- The user's. A stranger, a poster or no face at all. It is never grouped.
    face_id INTEGER PRIMARY KEY REFERENCES faces
) STRICT, WITHOUT ROWID;
INSERT INTO ignored_faces VALUES(48);
INSERT INTO ignored_faces VALUES(49);
INSERT INTO ignored_faces VALUES(50);
INSERT INTO ignored_faces VALUES(51);
INSERT INTO ignored_faces VALUES(52);
INSERT INTO ignored_faces VALUES(53);
INSERT INTO ignored_faces VALUES(54);
CREATE TABLE face_pairs (
    -- The user's. Decisions about unnamed clusters, held against faces because clusters come and go.
    face_id       INTEGER NOT NULL REFERENCES faces,
    other_face_id INTEGER NOT NULL REFERENCES faces,
    verdict       TEXT NOT NULL  -- 'detached' is 'different', said of face_id alone and not of its cluster
                  CHECK (verdict IN ('same', 'different', 'detached')),
    PRIMARY KEY (face_id, other_face_id),
    CONSTRAINT "a pair is two faces" CHECK (face_id <> other_face_id)
) STRICT, WITHOUT ROWID;
INSERT INTO face_pairs VALUES(19,21,'detached');
INSERT INTO face_pairs VALUES(19,22,'detached');
INSERT INTO face_pairs VALUES(19,23,'detached');
INSERT INTO face_pairs VALUES(20,21,'detached');
INSERT INTO face_pairs VALUES(20,22,'detached');
INSERT INTO face_pairs VALUES(20,23,'detached');
INSERT INTO face_pairs VALUES(21,22,'detached');
INSERT INTO face_pairs VALUES(21,23,'detached');
INSERT INTO face_pairs VALUES(21,24,'detached');
INSERT INTO face_pairs VALUES(31,25,'same');
INSERT INTO face_pairs VALUES(32,26,'same');
INSERT INTO face_pairs VALUES(33,27,'same');
INSERT INTO face_pairs VALUES(37,43,'different');
INSERT INTO face_pairs VALUES(38,44,'different');
INSERT INTO face_pairs VALUES(39,45,'different');
INSERT INTO face_pairs VALUES(41,37,'detached');
INSERT INTO face_pairs VALUES(41,38,'detached');
INSERT INTO face_pairs VALUES(41,39,'detached');
INSERT INTO face_pairs VALUES(42,37,'detached');
INSERT INTO face_pairs VALUES(42,38,'detached');
INSERT INTO face_pairs VALUES(42,39,'detached');
CREATE TABLE unconfirmed_faces (
    -- The user's, kept by triggers. Faces whose confirmation was withdrawn, which no import names again.
    face_id INTEGER PRIMARY KEY REFERENCES faces
) STRICT, WITHOUT ROWID;
INSERT INTO unconfirmed_faces VALUES(13);
INSERT INTO unconfirmed_faces VALUES(20);
CREATE TABLE former_names (
    -- The user's, kept by triggers and by merges. An import that brings one of these names means this person.
    person_id INTEGER NOT NULL REFERENCES people,
    name      TEXT NOT NULL,
    PRIMARY KEY (person_id, name)
) STRICT, WITHOUT ROWID;
INSERT INTO former_names VALUES(1,'Gran');
INSERT INTO former_names VALUES(6,'Friend');
CREATE TABLE forgotten_faces (
    -- The user's. Enough to know an erased face when an import brings it again, and nothing of who it was.
    id            INTEGER PRIMARY KEY,
    image_id      INTEGER REFERENCES images,  -- NULL once the image is deleted
    path_digest   BLOB NOT NULL,              -- SHA-256 of the image's path, which outlives the image
    key_digest    BLOB,                       -- SHA-256 of the face's key
    vector_digest BLOB,                       -- SHA-256 of its embedding
    box_left      REAL,
    box_top       REAL,
    box_width     REAL,
    box_height    REAL
) STRICT;
CREATE TABLE history (
    -- The user's. One row for each decision made through facestore and not undone.
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    made           TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ', 'now')),
    action         TEXT NOT NULL,  -- the method's name
    summary        TEXT NOT NULL,  -- for the user
    person_id      INTEGER,        -- whom it was about; they may since have been merged or deleted
    from_person_id INTEGER         -- whose faces a merge or a split gave them
) STRICT;
INSERT INTO history VALUES(1,'2027-01-02T16:24:30Z','confirm','Confirmed 1 face as Gran.',1,NULL);
INSERT INTO history VALUES(2,'2027-01-02T16:24:30Z','rename','Renamed Gran to Grandma.',1,NULL);
INSERT INTO history VALUES(3,'2027-01-02T16:24:30Z','set_birth_date','Set the birth date of Grandma to 1950-03-21.',1,NULL);
INSERT INTO history VALUES(4,'2027-01-02T16:24:30Z','apply_split','Split 6 faces from Grandma as Aunt.',2,1);
INSERT INTO history VALUES(5,'2027-01-02T16:24:30Z','reject','Rejected 1 face as Grandma.',1,NULL);
INSERT INTO history VALUES(6,'2027-01-02T16:24:30Z','detach','Took 2 faces out of cluster 2.',NULL,NULL);
INSERT INTO history VALUES(7,'2027-01-02T16:24:30Z','detach','Took 1 face out of cluster 2, confirmed as Cousin.',3,NULL);
INSERT INTO history VALUES(8,'2027-01-02T16:24:30Z','confirm','Confirmed 2 faces as Uncle.',4,NULL);
INSERT INTO history VALUES(9,'2027-01-02T16:24:30Z','unconfirm','Unconfirmed 2 faces.',NULL,NULL);
INSERT INTO history VALUES(10,'2027-01-02T16:24:30Z','mark_different','Marked clusters 3 and 4 as different people.',NULL,NULL);
INSERT INTO history VALUES(11,'2027-01-02T16:24:30Z','mark_same','Marked clusters 3 and 4 as one person.',NULL,NULL);
INSERT INTO history VALUES(12,'2027-01-02T16:24:30Z','mark_different','Marked clusters 5 and 6 as different people.',NULL,NULL);
INSERT INTO history VALUES(13,'2027-01-02T16:24:30Z','ignore_cluster','Ignored 6 faces of cluster 7.',NULL,NULL);
INSERT INTO history VALUES(14,'2027-01-02T16:24:30Z','ignore','Ignored 2 faces.',NULL,NULL);
INSERT INTO history VALUES(15,'2027-01-02T16:24:30Z','unignore','Stopped ignoring 1 face.',NULL,NULL);
INSERT INTO history VALUES(16,'2027-01-02T16:24:30Z','name_cluster','Named cluster 8 Friend, confirming 3 of 6 faces.',5,NULL);
INSERT INTO history VALUES(17,'2027-01-02T16:24:30Z','add_person','Added Neighbour as person 6.',6,NULL);
INSERT INTO history VALUES(18,'2027-01-02T16:24:30Z','merge','Merged Friend into Neighbour.',6,5);
INSERT INTO history VALUES(19,'2027-01-02T16:24:30Z','hide','Hid Neighbour.',6,NULL);
INSERT INTO history VALUES(20,'2027-01-02T16:24:30Z','add_person','Added Stranger as person 7.',7,NULL);
INSERT INTO history VALUES(21,'2027-01-02T16:24:30Z','delete_person','Deleted Stranger and 0 confirmations.',7,NULL);
INSERT INTO history VALUES(22,'2027-01-02T16:24:30Z','apply_split','Split 2 faces from cluster 5 as Nephew.',8,NULL);
CREATE TABLE history_rows (
    -- The user's. Each row that a decision changed, for undo.
    history_id INTEGER NOT NULL REFERENCES history,
    table_name TEXT NOT NULL,
    old_row    TEXT,  -- a JSON array of the columns; NULL when the decision inserted the row
    new_row    TEXT   -- NULL when it deleted the row
) STRICT;
INSERT INTO history_rows VALUES(1,'people',NULL,'[1, "Gran", null, 0]');
INSERT INTO history_rows VALUES(1,'confirmations',NULL,'[1, 1]');
INSERT INTO history_rows VALUES(2,'people','[1, "Gran", null, 0]','[1, "Grandma", null, 0]');
INSERT INTO history_rows VALUES(2,'former_names',NULL,'[1, "Gran"]');
INSERT INTO history_rows VALUES(3,'people','[1, "Grandma", null, 0]','[1, "Grandma", "1950-03-21", 0]');
INSERT INTO history_rows VALUES(4,'people',NULL,'[2, "Aunt", null, 0]');
INSERT INTO history_rows VALUES(4,'suggestions','[7, 1]','[7, 9]');
INSERT INTO history_rows VALUES(4,'suggestions','[8, 1]','[8, 9]');
INSERT INTO history_rows VALUES(4,'suggestions','[9, 1]','[9, 9]');
INSERT INTO history_rows VALUES(4,'suggestions','[10, 1]','[10, 9]');
INSERT INTO history_rows VALUES(4,'suggestions','[11, 1]','[11, 9]');
INSERT INTO history_rows VALUES(4,'suggestions','[12, 1]','[12, 9]');
INSERT INTO history_rows VALUES(4,'confirmations',NULL,'[7, 2]');
INSERT INTO history_rows VALUES(4,'confirmations',NULL,'[8, 2]');
INSERT INTO history_rows VALUES(4,'confirmations',NULL,'[9, 2]');
INSERT INTO history_rows VALUES(4,'rejections',NULL,'[10, 1]');
INSERT INTO history_rows VALUES(4,'rejections',NULL,'[11, 1]');
INSERT INTO history_rows VALUES(4,'rejections',NULL,'[12, 1]');
INSERT INTO history_rows VALUES(5,'rejections',NULL,'[6, 1]');
INSERT INTO history_rows VALUES(6,'face_pairs',NULL,'[19, 21, "detached"]');
INSERT INTO history_rows VALUES(6,'face_pairs',NULL,'[19, 22, "detached"]');
INSERT INTO history_rows VALUES(6,'face_pairs',NULL,'[19, 23, "detached"]');
INSERT INTO history_rows VALUES(6,'face_pairs',NULL,'[20, 21, "detached"]');
INSERT INTO history_rows VALUES(6,'face_pairs',NULL,'[20, 22, "detached"]');
INSERT INTO history_rows VALUES(6,'face_pairs',NULL,'[20, 23, "detached"]');
INSERT INTO history_rows VALUES(7,'face_pairs',NULL,'[21, 22, "detached"]');
INSERT INTO history_rows VALUES(7,'face_pairs',NULL,'[21, 23, "detached"]');
INSERT INTO history_rows VALUES(7,'face_pairs',NULL,'[21, 24, "detached"]');
INSERT INTO history_rows VALUES(7,'people',NULL,'[3, "Cousin", null, 0]');
INSERT INTO history_rows VALUES(7,'rejections',NULL,'[22, 3]');
INSERT INTO history_rows VALUES(7,'rejections',NULL,'[23, 3]');
INSERT INTO history_rows VALUES(7,'rejections',NULL,'[24, 3]');
INSERT INTO history_rows VALUES(7,'rejections',NULL,'[13, 3]');
INSERT INTO history_rows VALUES(7,'rejections',NULL,'[14, 3]');
INSERT INTO history_rows VALUES(7,'rejections',NULL,'[15, 3]');
INSERT INTO history_rows VALUES(7,'rejections',NULL,'[16, 3]');
INSERT INTO history_rows VALUES(7,'rejections',NULL,'[17, 3]');
INSERT INTO history_rows VALUES(7,'rejections',NULL,'[18, 3]');
INSERT INTO history_rows VALUES(7,'confirmations',NULL,'[21, 3]');
INSERT INTO history_rows VALUES(8,'people',NULL,'[4, "Uncle", null, 0]');
INSERT INTO history_rows VALUES(8,'confirmations',NULL,'[20, 4]');
INSERT INTO history_rows VALUES(8,'confirmations',NULL,'[13, 4]');
INSERT INTO history_rows VALUES(9,'confirmations','[13, 4]',NULL);
INSERT INTO history_rows VALUES(9,'unconfirmed_faces',NULL,'[13]');
INSERT INTO history_rows VALUES(9,'confirmations','[20, 4]',NULL);
INSERT INTO history_rows VALUES(9,'unconfirmed_faces',NULL,'[20]');
INSERT INTO history_rows VALUES(10,'face_pairs',NULL,'[25, 31, "different"]');
INSERT INTO history_rows VALUES(10,'face_pairs',NULL,'[26, 32, "different"]');
INSERT INTO history_rows VALUES(10,'face_pairs',NULL,'[27, 33, "different"]');
INSERT INTO history_rows VALUES(11,'face_pairs','[25, 31, "different"]',NULL);
INSERT INTO history_rows VALUES(11,'face_pairs','[26, 32, "different"]',NULL);
INSERT INTO history_rows VALUES(11,'face_pairs','[27, 33, "different"]',NULL);
INSERT INTO history_rows VALUES(11,'face_pairs',NULL,'[31, 25, "same"]');
INSERT INTO history_rows VALUES(11,'face_pairs',NULL,'[32, 26, "same"]');
INSERT INTO history_rows VALUES(11,'face_pairs',NULL,'[33, 27, "same"]');
INSERT INTO history_rows VALUES(11,'suggestions','[31, 4]','[31, 3]');
INSERT INTO history_rows VALUES(11,'suggestions','[32, 4]','[32, 3]');
INSERT INTO history_rows VALUES(11,'suggestions','[33, 4]','[33, 3]');
INSERT INTO history_rows VALUES(11,'suggestions','[34, 4]','[34, 3]');
INSERT INTO history_rows VALUES(11,'suggestions','[35, 4]','[35, 3]');
INSERT INTO history_rows VALUES(11,'suggestions','[36, 4]','[36, 3]');
INSERT INTO history_rows VALUES(12,'face_pairs',NULL,'[37, 43, "different"]');
INSERT INTO history_rows VALUES(12,'face_pairs',NULL,'[38, 44, "different"]');
INSERT INTO history_rows VALUES(12,'face_pairs',NULL,'[39, 45, "different"]');
INSERT INTO history_rows VALUES(13,'ignored_faces',NULL,'[49]');
INSERT INTO history_rows VALUES(13,'ignored_faces',NULL,'[50]');
INSERT INTO history_rows VALUES(13,'ignored_faces',NULL,'[51]');
INSERT INTO history_rows VALUES(13,'ignored_faces',NULL,'[52]');
INSERT INTO history_rows VALUES(13,'ignored_faces',NULL,'[53]');
INSERT INTO history_rows VALUES(13,'ignored_faces',NULL,'[54]');
INSERT INTO history_rows VALUES(14,'ignored_faces',NULL,'[47]');
INSERT INTO history_rows VALUES(14,'ignored_faces',NULL,'[48]');
INSERT INTO history_rows VALUES(15,'ignored_faces','[47]',NULL);
INSERT INTO history_rows VALUES(16,'people',NULL,'[5, "Friend", null, 0]');
INSERT INTO history_rows VALUES(16,'confirmations',NULL,'[55, 5]');
INSERT INTO history_rows VALUES(16,'confirmations',NULL,'[56, 5]');
INSERT INTO history_rows VALUES(16,'confirmations',NULL,'[57, 5]');
INSERT INTO history_rows VALUES(17,'people',NULL,'[6, "Neighbour", null, 0]');
INSERT INTO history_rows VALUES(18,'former_names',NULL,'[6, "Friend"]');
INSERT INTO history_rows VALUES(18,'confirmations','[55, 5]','[55, 6]');
INSERT INTO history_rows VALUES(18,'confirmations','[56, 5]','[56, 6]');
INSERT INTO history_rows VALUES(18,'confirmations','[57, 5]','[57, 6]');
INSERT INTO history_rows VALUES(18,'people','[5, "Friend", null, 0]',NULL);
INSERT INTO history_rows VALUES(19,'people','[6, "Neighbour", null, 0]','[6, "Neighbour", null, 1]');
INSERT INTO history_rows VALUES(20,'people',NULL,'[7, "Stranger", null, 0]');
INSERT INTO history_rows VALUES(21,'people','[7, "Stranger", null, 0]',NULL);
INSERT INTO history_rows VALUES(22,'face_pairs',NULL,'[41, 37, "detached"]');
INSERT INTO history_rows VALUES(22,'face_pairs',NULL,'[41, 38, "detached"]');
INSERT INTO history_rows VALUES(22,'face_pairs',NULL,'[41, 39, "detached"]');
INSERT INTO history_rows VALUES(22,'face_pairs',NULL,'[42, 37, "detached"]');
INSERT INTO history_rows VALUES(22,'face_pairs',NULL,'[42, 38, "detached"]');
INSERT INTO history_rows VALUES(22,'face_pairs',NULL,'[42, 39, "detached"]');
INSERT INTO history_rows VALUES(22,'people',NULL,'[8, "Nephew", null, 0]');
INSERT INTO history_rows VALUES(22,'rejections',NULL,'[37, 8]');
INSERT INTO history_rows VALUES(22,'rejections',NULL,'[38, 8]');
INSERT INTO history_rows VALUES(22,'rejections',NULL,'[39, 8]');
INSERT INTO history_rows VALUES(22,'rejections',NULL,'[40, 8]');
INSERT INTO history_rows VALUES(22,'suggestions','[41, 5]','[41, 10]');
INSERT INTO history_rows VALUES(22,'suggestions','[42, 5]','[42, 10]');
INSERT INTO history_rows VALUES(22,'confirmations',NULL,'[41, 8]');
INSERT INTO history_rows VALUES(22,'confirmations',NULL,'[42, 8]');
CREATE TABLE clusters (
    -- Derived. Faces that look like one person. A person may have several clusters.
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    person_id INTEGER REFERENCES people  -- NULL when unnamed
) STRICT;
INSERT INTO clusters VALUES(1,1);
INSERT INTO clusters VALUES(2,NULL);
INSERT INTO clusters VALUES(3,NULL);
INSERT INTO clusters VALUES(5,NULL);
INSERT INTO clusters VALUES(6,NULL);
INSERT INTO clusters VALUES(7,NULL);
INSERT INTO clusters VALUES(8,6);
INSERT INTO clusters VALUES(9,2);
INSERT INTO clusters VALUES(10,8);
CREATE TABLE suggestions (
    -- Derived. A row for each face in a cluster, confirmed faces included; none for a face alone. When a decision
    -- contradicts a row, it is withheld until the next regroup, and comes back if the decision is undone.
    face_id    INTEGER PRIMARY KEY REFERENCES faces,
    cluster_id INTEGER NOT NULL REFERENCES clusters,
    person_id  INTEGER REFERENCES people,  -- the cluster's person; NULL when grouped or withheld
    confidence REAL NOT NULL CHECK (confidence BETWEEN 0 AND 1),  -- the probability that the face belongs here
    status     TEXT NOT NULL DEFAULT 'grouped'  -- status < 'withheld' picks the three that are shown, by the index
               CHECK (status = 'grouped' OR status = 'suggested' OR status = 'confirmed' OR status = 'withheld')
) STRICT;
INSERT INTO suggestions VALUES(1,1,1,0.99983900000000003327,'confirmed');
INSERT INTO suggestions VALUES(2,1,1,0.99983900000000003327,'suggested');
INSERT INTO suggestions VALUES(3,1,1,0.99983900000000003327,'suggested');
INSERT INTO suggestions VALUES(4,1,1,0.99983900000000003327,'suggested');
INSERT INTO suggestions VALUES(5,1,1,0.99983900000000003327,'suggested');
INSERT INTO suggestions VALUES(6,1,NULL,0.99983900000000003327,'withheld');
INSERT INTO suggestions VALUES(7,9,2,0.99979300000000004278,'confirmed');
INSERT INTO suggestions VALUES(8,9,2,0.99979300000000004278,'confirmed');
INSERT INTO suggestions VALUES(9,9,2,0.99979300000000004278,'confirmed');
INSERT INTO suggestions VALUES(10,9,2,0.99979300000000004278,'suggested');
INSERT INTO suggestions VALUES(11,9,2,0.99979300000000004278,'suggested');
INSERT INTO suggestions VALUES(12,9,2,0.99979300000000004278,'suggested');
INSERT INTO suggestions VALUES(13,2,NULL,0.99996099999999998875,'grouped');
INSERT INTO suggestions VALUES(14,2,NULL,0.99996099999999998875,'grouped');
INSERT INTO suggestions VALUES(15,2,NULL,0.99996099999999998875,'grouped');
INSERT INTO suggestions VALUES(16,2,NULL,0.99996099999999998875,'grouped');
INSERT INTO suggestions VALUES(17,2,NULL,0.99996099999999998875,'grouped');
INSERT INTO suggestions VALUES(18,2,NULL,0.99996099999999998875,'grouped');
INSERT INTO suggestions VALUES(19,2,NULL,0.9999620000000000175,'grouped');
INSERT INTO suggestions VALUES(20,2,NULL,0.9999620000000000175,'grouped');
INSERT INTO suggestions VALUES(21,2,NULL,0.9999620000000000175,'withheld');
INSERT INTO suggestions VALUES(22,2,NULL,0.9999620000000000175,'withheld');
INSERT INTO suggestions VALUES(23,2,NULL,0.9999620000000000175,'withheld');
INSERT INTO suggestions VALUES(24,2,NULL,0.9999620000000000175,'grouped');
INSERT INTO suggestions VALUES(25,3,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(26,3,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(27,3,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(28,3,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(29,3,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(30,3,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(31,3,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(32,3,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(33,3,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(34,3,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(35,3,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(36,3,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(37,5,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(38,5,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(39,5,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(40,5,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(41,10,8,0.98999999999999999111,'confirmed');
INSERT INTO suggestions VALUES(42,10,8,0.98999999999999999111,'confirmed');
INSERT INTO suggestions VALUES(43,6,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(44,6,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(45,6,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(46,6,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(47,6,NULL,0.98999999999999999111,'grouped');
INSERT INTO suggestions VALUES(48,6,NULL,0.98999999999999999111,'withheld');
INSERT INTO suggestions VALUES(49,7,NULL,0.98999999999999999111,'withheld');
INSERT INTO suggestions VALUES(50,7,NULL,0.98999999999999999111,'withheld');
INSERT INTO suggestions VALUES(51,7,NULL,0.98999999999999999111,'withheld');
INSERT INTO suggestions VALUES(52,7,NULL,0.98999999999999999111,'withheld');
INSERT INTO suggestions VALUES(53,7,NULL,0.98999999999999999111,'withheld');
INSERT INTO suggestions VALUES(54,7,NULL,0.98999999999999999111,'withheld');
INSERT INTO suggestions VALUES(55,8,6,0.98999999999999999111,'confirmed');
INSERT INTO suggestions VALUES(56,8,6,0.98999999999999999111,'confirmed');
INSERT INTO suggestions VALUES(57,8,6,0.98999999999999999111,'confirmed');
INSERT INTO suggestions VALUES(58,8,6,0.98999999999999999111,'suggested');
INSERT INTO suggestions VALUES(59,8,6,0.98999999999999999111,'suggested');
INSERT INTO suggestions VALUES(60,8,6,0.98999999999999999111,'suggested');
CREATE TABLE runners_up (
    -- Derived. Other people whom a face may be, as of the last regroup. Read it through `face_runners_up`.
    face_id     INTEGER NOT NULL REFERENCES faces,
    person_id   INTEGER NOT NULL REFERENCES people,
    probability REAL NOT NULL CHECK (probability BETWEEN 0 AND 1),
    PRIMARY KEY (face_id, person_id)
) STRICT, WITHOUT ROWID;
CREATE TABLE lookalikes (
    -- Derived. Two clusters that may be one person, each pair once. Read it through `cluster_lookalikes`.
    cluster_id       INTEGER NOT NULL REFERENCES clusters,
    other_cluster_id INTEGER NOT NULL REFERENCES clusters,
    probability      REAL NOT NULL CHECK (probability BETWEEN 0 AND 1),
    PRIMARY KEY (cluster_id, other_cluster_id)
) STRICT, WITHOUT ROWID;
CREATE TABLE calibration (
    -- Derived, unless pinned. At most one row. Two faces are one person with probability
    -- sigmoid(slope * cosine + intercept + size_weight * log2(smaller crop_px)).
    id          INTEGER PRIMARY KEY CHECK (id = 1),
    slope       REAL NOT NULL,
    intercept   REAL NOT NULL,                                  -- includes the log prior odds
    size_weight REAL NOT NULL DEFAULT 0,
    trustworthy INTEGER NOT NULL CHECK (trustworthy IN (0, 1)),
    note        TEXT NOT NULL,                                  -- what the fit rests on, or what would settle it
    faces       INTEGER NOT NULL,                               -- how many the library had
    evidence    TEXT NOT NULL DEFAULT '{}',                     -- JSON: counts of pairs, by kind
    parameters  TEXT NOT NULL DEFAULT '{}',                     -- JSON: whatever else the engine learnt
    pinned      INTEGER NOT NULL DEFAULT 0 CHECK (pinned IN (0, 1))  -- a regroup never refits a pinned row
) STRICT;
INSERT INTO calibration VALUES(1,16.199999999999999289,-7.0,0.0,1,'Learnt from the library''s own faces.',60,'{"confirmed_same": 0, "known_different": 0, "likely_different": 43, "likely_same": 152}','{"log_size": 7.0, "mean": -0.012575354412575622, "reach": 2.1566345370873377, "same": 17.600000000000016, "settled": true, "spread": 0.05470825449777041}',1);
CREATE TABLE regroups (
    -- Derived. One row for each regroup that wrote its result.
    id             INTEGER PRIMARY KEY AUTOINCREMENT,
    kind           TEXT NOT NULL CHECK (kind IN ('full', 'quick')),
    started        TEXT NOT NULL,               -- ISO 8601, UTC
    finished       TEXT NOT NULL,
    options        TEXT NOT NULL DEFAULT '{}',  -- JSON: the options and calibration that it ran with
    engine_version TEXT NOT NULL,
    revision       INTEGER NOT NULL,            -- the catalog's revision when it read its snapshot
    faces          INTEGER NOT NULL,            -- how many the engine saw
    clusters       INTEGER NOT NULL,
    counts         TEXT NOT NULL DEFAULT '{}'   -- JSON: what changed
) STRICT;
INSERT INTO regroups VALUES(1,'full','2027-01-02T16:24:30Z','2027-01-02T16:24:30Z','{"calibration": [16.2, -7.0, 0.0], "min_probability": 0.8, "pinned": true}','1',61,60,8,'{"alone": 0, "clusters": 8, "confirmed": 0, "grouped": 60, "moved_faces": 60, "new_clusters": 8, "new_suggestions": 0, "overtaken": false, "removed_clusters": 0, "rows": 60, "suggested": 0, "superseded": false, "withdrawn_suggestions": 0}');
CREATE TABLE changes (
    -- Derived, kept by triggers. Each change that matters to grouping, whoever wrote it. A regroup deletes the rows
    -- that it has taken in; `catalog_revision` keeps counting.
    revision   INTEGER PRIMARY KEY AUTOINCREMENT,
    face_id    INTEGER,  -- a face with a new vector, date or decision; it may since have been deleted
    cluster_id INTEGER,  -- a cluster that lost a face or whose person changed
    image_id   INTEGER   -- a photograph whose other faces the change may bar from a person, or free
) STRICT;
INSERT INTO changes VALUES(62,1,NULL,1);
INSERT INTO changes VALUES(63,NULL,1,NULL);
INSERT INTO changes VALUES(64,1,NULL,NULL);
INSERT INTO changes VALUES(65,7,NULL,7);
INSERT INTO changes VALUES(66,8,NULL,8);
INSERT INTO changes VALUES(67,9,NULL,9);
INSERT INTO changes VALUES(68,10,NULL,10);
INSERT INTO changes VALUES(69,11,NULL,11);
INSERT INTO changes VALUES(70,12,NULL,12);
INSERT INTO changes VALUES(71,6,NULL,6);
INSERT INTO changes VALUES(72,19,NULL,19);
INSERT INTO changes VALUES(73,21,NULL,21);
INSERT INTO changes VALUES(74,19,NULL,19);
INSERT INTO changes VALUES(75,22,NULL,22);
INSERT INTO changes VALUES(76,19,NULL,19);
INSERT INTO changes VALUES(77,23,NULL,23);
INSERT INTO changes VALUES(78,20,NULL,20);
INSERT INTO changes VALUES(79,21,NULL,21);
INSERT INTO changes VALUES(80,20,NULL,20);
INSERT INTO changes VALUES(81,22,NULL,22);
INSERT INTO changes VALUES(82,20,NULL,20);
INSERT INTO changes VALUES(83,23,NULL,23);
INSERT INTO changes VALUES(84,21,NULL,21);
INSERT INTO changes VALUES(85,22,NULL,22);
INSERT INTO changes VALUES(86,21,NULL,21);
INSERT INTO changes VALUES(87,23,NULL,23);
INSERT INTO changes VALUES(88,21,NULL,21);
INSERT INTO changes VALUES(89,24,NULL,24);
INSERT INTO changes VALUES(90,22,NULL,22);
INSERT INTO changes VALUES(91,23,NULL,23);
INSERT INTO changes VALUES(92,24,NULL,24);
INSERT INTO changes VALUES(93,13,NULL,13);
INSERT INTO changes VALUES(94,14,NULL,14);
INSERT INTO changes VALUES(95,15,NULL,15);
INSERT INTO changes VALUES(96,16,NULL,16);
INSERT INTO changes VALUES(97,17,NULL,17);
INSERT INTO changes VALUES(98,18,NULL,18);
INSERT INTO changes VALUES(99,21,NULL,21);
INSERT INTO changes VALUES(100,20,NULL,20);
INSERT INTO changes VALUES(101,13,NULL,13);
INSERT INTO changes VALUES(102,13,NULL,13);
INSERT INTO changes VALUES(103,20,NULL,20);
INSERT INTO changes VALUES(104,25,NULL,25);
INSERT INTO changes VALUES(105,31,NULL,31);
INSERT INTO changes VALUES(106,26,NULL,26);
INSERT INTO changes VALUES(107,32,NULL,32);
INSERT INTO changes VALUES(108,27,NULL,27);
INSERT INTO changes VALUES(109,33,NULL,33);
INSERT INTO changes VALUES(110,25,NULL,25);
INSERT INTO changes VALUES(111,31,NULL,31);
INSERT INTO changes VALUES(112,26,NULL,26);
INSERT INTO changes VALUES(113,32,NULL,32);
INSERT INTO changes VALUES(114,27,NULL,27);
INSERT INTO changes VALUES(115,33,NULL,33);
INSERT INTO changes VALUES(116,31,NULL,31);
INSERT INTO changes VALUES(117,25,NULL,25);
INSERT INTO changes VALUES(118,32,NULL,32);
INSERT INTO changes VALUES(119,26,NULL,26);
INSERT INTO changes VALUES(120,33,NULL,33);
INSERT INTO changes VALUES(121,27,NULL,27);
INSERT INTO changes VALUES(122,37,NULL,37);
INSERT INTO changes VALUES(123,43,NULL,43);
INSERT INTO changes VALUES(124,38,NULL,38);
INSERT INTO changes VALUES(125,44,NULL,44);
INSERT INTO changes VALUES(126,39,NULL,39);
INSERT INTO changes VALUES(127,45,NULL,45);
INSERT INTO changes VALUES(128,49,NULL,49);
INSERT INTO changes VALUES(129,50,NULL,50);
INSERT INTO changes VALUES(130,51,NULL,51);
INSERT INTO changes VALUES(131,52,NULL,52);
INSERT INTO changes VALUES(132,53,NULL,53);
INSERT INTO changes VALUES(133,54,NULL,54);
INSERT INTO changes VALUES(134,47,NULL,47);
INSERT INTO changes VALUES(135,48,NULL,48);
INSERT INTO changes VALUES(136,47,NULL,47);
INSERT INTO changes VALUES(137,55,NULL,55);
INSERT INTO changes VALUES(138,56,NULL,56);
INSERT INTO changes VALUES(139,57,NULL,57);
INSERT INTO changes VALUES(140,55,NULL,55);
INSERT INTO changes VALUES(141,56,NULL,56);
INSERT INTO changes VALUES(142,57,NULL,57);
INSERT INTO changes VALUES(143,41,NULL,41);
INSERT INTO changes VALUES(144,37,NULL,37);
INSERT INTO changes VALUES(145,41,NULL,41);
INSERT INTO changes VALUES(146,38,NULL,38);
INSERT INTO changes VALUES(147,41,NULL,41);
INSERT INTO changes VALUES(148,39,NULL,39);
INSERT INTO changes VALUES(149,42,NULL,42);
INSERT INTO changes VALUES(150,37,NULL,37);
INSERT INTO changes VALUES(151,42,NULL,42);
INSERT INTO changes VALUES(152,38,NULL,38);
INSERT INTO changes VALUES(153,42,NULL,42);
INSERT INTO changes VALUES(154,39,NULL,39);
INSERT INTO changes VALUES(155,37,NULL,37);
INSERT INTO changes VALUES(156,38,NULL,38);
INSERT INTO changes VALUES(157,39,NULL,39);
INSERT INTO changes VALUES(158,40,NULL,40);
INSERT INTO changes VALUES(159,41,NULL,41);
INSERT INTO changes VALUES(160,42,NULL,42);
CREATE TABLE stale_vectors (
    -- Derived, kept by triggers. Faces whose vector was added, changed or deleted since the index last saw it.
    face_id INTEGER PRIMARY KEY
) STRICT;
CREATE TABLE neighbour_index (
    -- Derived. At most one row, describing the sqlite-vec table `face_index`, whose rowid is the face's id.
    id        INTEGER PRIMARY KEY CHECK (id = 1),
    dimension INTEGER,
    model     TEXT,
    faces     INTEGER,  -- how many it held when it was built
    changes   INTEGER,  -- how many vectors have changed since
    centre    BLOB      -- float32: what is subtracted from a unit vector before its bits are taken
) STRICT;
INSERT INTO neighbour_index VALUES(1,16,NULL,60,0,X'b6c6303e9acc803d5e87303e0843873d6a83c73d607cda3d0a8dc13dd96ac73db375d03d5f91d23d1c11fcbbb648f03b048834b9420077bcf2c4c2bb0c81a23a');
CREATE TABLE replace_guard (
    -- Derived, and always empty. A trigger that foresees a conflict tries INSERT OR IGNORE of a NULL here, and nothing
    -- happens. But an outer OR REPLACE overrides that clause, the default takes the NULL's place, and the check fails.
    tripped INTEGER NOT NULL DEFAULT 1
        CONSTRAINT "OR REPLACE would discard faces or decisions: use UPDATE or ON CONFLICT DO UPDATE" CHECK (tripped = 0)
) STRICT;
PRAGMA writable_schema=ON;
INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','face_index','face_index',0,'CREATE VIRTUAL TABLE face_index USING vec0(code bit[512], chunk_size=256)');
CREATE TABLE IF NOT EXISTS "face_index_info" (key text primary key, value any);
INSERT INTO face_index_info VALUES('CREATE_VERSION','v0.1.9');
INSERT INTO face_index_info VALUES('CREATE_VERSION_MAJOR',0);
INSERT INTO face_index_info VALUES('CREATE_VERSION_MINOR',1);
INSERT INTO face_index_info VALUES('CREATE_VERSION_PATCH',9);
CREATE TABLE IF NOT EXISTS "face_index_chunks"(chunk_id INTEGER PRIMARY KEY AUTOINCREMENT,size INTEGER NOT NULL,validity BLOB NOT NULL,rowids BLOB NOT NULL);
INSERT INTO face_index_chunks VALUES(1,256,X'ffffffffffffff0f000000000000000000000000000000000000000000000000',X'0100000000000000020000000000000003000000000000000400000000000000050000000000000006000000000000000700000000000000080000000000000009000000000000000a000000000000000b000000000000000c000000000000000d000000000000000e000000000000000f0000000000000010000000000000001100000000000000120000000000000013000000000000001400000000000000150000000000000016000000000000001700000000000000180000000000000019000000000000001a000000000000001b000000000000001c000000000000001d000000000000001e000000000000001f0000000000000020000000000000002100000000000000220000000000000023000000000000002400000000000000250000000000000026000000000000002700000000000000280000000000000029000000000000002a000000000000002b000000000000002c000000000000002d000000000000002e000000000000002f0000000000000030000000000000003100000000000000320000000000000033000000000000003400000000000000350000000000000036000000000000003700000000000000380000000000000039000000000000003a000000000000003b000000000000003c000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000');
CREATE TABLE IF NOT EXISTS "face_index_rowids"(rowid INTEGER PRIMARY KEY AUTOINCREMENT,id,chunk_id INTEGER,chunk_offset INTEGER);
INSERT INTO face_index_rowids VALUES(1,NULL,1,0);
INSERT INTO face_index_rowids VALUES(2,NULL,1,1);
INSERT INTO face_index_rowids VALUES(3,NULL,1,2);
INSERT INTO face_index_rowids VALUES(4,NULL,1,3);
INSERT INTO face_index_rowids VALUES(5,NULL,1,4);
INSERT INTO face_index_rowids VALUES(6,NULL,1,5);
INSERT INTO face_index_rowids VALUES(7,NULL,1,6);
INSERT INTO face_index_rowids VALUES(8,NULL,1,7);
INSERT INTO face_index_rowids VALUES(9,NULL,1,8);
INSERT INTO face_index_rowids VALUES(10,NULL,1,9);
INSERT INTO face_index_rowids VALUES(11,NULL,1,10);
INSERT INTO face_index_rowids VALUES(12,NULL,1,11);
INSERT INTO face_index_rowids VALUES(13,NULL,1,12);
INSERT INTO face_index_rowids VALUES(14,NULL,1,13);
INSERT INTO face_index_rowids VALUES(15,NULL,1,14);
INSERT INTO face_index_rowids VALUES(16,NULL,1,15);
INSERT INTO face_index_rowids VALUES(17,NULL,1,16);
INSERT INTO face_index_rowids VALUES(18,NULL,1,17);
INSERT INTO face_index_rowids VALUES(19,NULL,1,18);
INSERT INTO face_index_rowids VALUES(20,NULL,1,19);
INSERT INTO face_index_rowids VALUES(21,NULL,1,20);
INSERT INTO face_index_rowids VALUES(22,NULL,1,21);
INSERT INTO face_index_rowids VALUES(23,NULL,1,22);
INSERT INTO face_index_rowids VALUES(24,NULL,1,23);
INSERT INTO face_index_rowids VALUES(25,NULL,1,24);
INSERT INTO face_index_rowids VALUES(26,NULL,1,25);
INSERT INTO face_index_rowids VALUES(27,NULL,1,26);
INSERT INTO face_index_rowids VALUES(28,NULL,1,27);
INSERT INTO face_index_rowids VALUES(29,NULL,1,28);
INSERT INTO face_index_rowids VALUES(30,NULL,1,29);
INSERT INTO face_index_rowids VALUES(31,NULL,1,30);
INSERT INTO face_index_rowids VALUES(32,NULL,1,31);
INSERT INTO face_index_rowids VALUES(33,NULL,1,32);
INSERT INTO face_index_rowids VALUES(34,NULL,1,33);
INSERT INTO face_index_rowids VALUES(35,NULL,1,34);
INSERT INTO face_index_rowids VALUES(36,NULL,1,35);
INSERT INTO face_index_rowids VALUES(37,NULL,1,36);
INSERT INTO face_index_rowids VALUES(38,NULL,1,37);
INSERT INTO face_index_rowids VALUES(39,NULL,1,38);
INSERT INTO face_index_rowids VALUES(40,NULL,1,39);
INSERT INTO face_index_rowids VALUES(41,NULL,1,40);
INSERT INTO face_index_rowids VALUES(42,NULL,1,41);
INSERT INTO face_index_rowids VALUES(43,NULL,1,42);
INSERT INTO face_index_rowids VALUES(44,NULL,1,43);
INSERT INTO face_index_rowids VALUES(45,NULL,1,44);
INSERT INTO face_index_rowids VALUES(46,NULL,1,45);
INSERT INTO face_index_rowids VALUES(47,NULL,1,46);
INSERT INTO face_index_rowids VALUES(48,NULL,1,47);
INSERT INTO face_index_rowids VALUES(49,NULL,1,48);
INSERT INTO face_index_rowids VALUES(50,NULL,1,49);
INSERT INTO face_index_rowids VALUES(51,NULL,1,50);
INSERT INTO face_index_rowids VALUES(52,NULL,1,51);
INSERT INTO face_index_rowids VALUES(53,NULL,1,52);
INSERT INTO face_index_rowids VALUES(54,NULL,1,53);
INSERT INTO face_index_rowids VALUES(55,NULL,1,54);
INSERT INTO face_index_rowids VALUES(56,NULL,1,55);
INSERT INTO face_index_rowids VALUES(57,NULL,1,56);
INSERT INTO face_index_rowids VALUES(58,NULL,1,57);
INSERT INTO face_index_rowids VALUES(59,NULL,1,58);
INSERT INTO face_index_rowids VALUES(60,NULL,1,59);
CREATE TABLE IF NOT EXISTS "face_index_vector_chunks00"(rowid PRIMARY KEY,vectors BLOB NOT NULL);
INSERT INTO face_index_vector_chunks00 VALUES(1,X'9cdf04211f3dca7144e15b184af52cae483cffeb1a3f6f973784122ff2a513ce28a4fa0867de52282dd4f23a9fe2b0f4cf5c8a0dca5aad757eae97f06bea007394df06a51f3dca7944e15b1d42f524ae483cffe91a3f4f97b784022fb2a513ce2aa4fb0a67df52602dd4f23a9f62b0f4cf5c8a0dca0aad757eae97f06b6a007394df06a10f3dca6354e5191842f52ca60e3cfded0abf4f96378412adf2a513ce2aa4fa08679b526829d8f23abfe2a164cf7c8e0dca4aad657e2e95f06b6a20739cdf06211f3dca6954e15b1942fd2ca61c3cffe91a374f9fb78412adb2a513ce2aa4fa08e79b526029d0f23a9f62b064ce5c8a1dc24aad757e2e97f06b6a0073dcdf06a10f3dca7b446159184af52ca60f3cfde91abf4f97b78412afb28513de2aa4fa0a679e52682ddcf23a9fe2a1e4cf5c8e0dca4aadf17eae95f00b6a2033b4df06211f3dca6144e1191942f52ca64c3cfdeb1e7f4f963784122df2a513ee2aa4fa08679b522829d0f23abfe2b064cf4c8a0dca4aad757e2e97f06b6a10739cdd14605fb5ead357c53b8c523d44ac06363fed0f9b4e9ebfbc333db3a43b1f0a0cf2c3e5da702061f5762ab56320c8e418881ce2ca3d3038bd07f46b4c0c37dcd91c605fb4ea5357c53bdc563dac6c86363fcd0e93ce9abf9c132dbbac1b1f0a0cf207e55a512161f5740bb56320e0e418888dcafa3d1038fc27f46b0c0c37dcdd1e601fb4aa5357c53bdc52bd64ec86363fcd0e9bce9ebfbc132d33a43b0f0a0cf2c5c55b702121f5702ab52320c0e018888de2ea3d3138fd27f46b0c0c769cda1e645fb5ead157c53bcc563d24ec0636bfcd0f934e8abf8c133db3a41a1f0a0cf2c7e55a712161f5740bb76320c0e418889de2ea3d503abc27f46b0c0c36dcdf14605fb5ea5357853bdc46b96cac06363fcd0f93ce9ebfbc1b2d3ba43b1f1a8cf247e55a512169f5740ab763a0e0e01c888de2ea3d303abd27f46b0c0c379cd81e605fb4aa535fc53bcc523f2cec86363fcd1f8bca8abf8c3b3d3ba43a1b0a4cf2c5e55a712169f5740ab56320c0e018888ceae83d103aa527f46b0c0c367a3dc139da467dda4db2c231ad6090e9a1feba22d2a57c00b2dbf883ec16c10988f1010321b4bcfff6596c54188c9e9e0b915d2000e5ca9287f45109cfd14bec7a3dc159d2467d9e4db2c271bd6090e9b3d6ba02d2a57c00b2dbf8826d16c509c8f3010209b0bedff6592c541c8c9e1e0b915d2000c5caa286e45109cff15bec7a3dc139db467d984db2e331ad7090e931ffba20d0a57604a2d3f882ec1ec109886101120934bcfff6516c50580c9e9e0b915d2040c5ca9287f4d10857d14bec7a35c119d2c67dde4db2c3718d609069b9deba00d2a57c40b2dbb883cd17c10989f1011201343efff6556c5458889e1e4b915d2000c5ea8287f45109c7f14bed7a3d4119d2467d9e4db2c231ad6893e9b1d6ba22d2a17450b2dbf8826c16c509c8f301520934bcfff65b2c544c8c9e9e0b955d2000e5ca9287f65109c7d169ad7a3dc139d2467d9e4db2e331ad6090eb31ffba22d0257644b2d3f892ec16c109c9f1010209b4befff6516c545c8c9e9e0b956d2000c5ea9287e4d109c5d14bed782801d8ce527f9bc8bef275bd6852e961cea203daa87c0884dfa8be250ac409c0d3218319a5bceff63925751a8dc49e29513db064644ac2e7d46838cd69418270290199cec27f1bc8b6d275bd6852a963de7203d8ac7c1884dfa89e6c08c409c0f304821da4f6fff62824740e85c49e09197d306865eac2c7c44828cded418570290198ce42771bc8aef275bd6852af61cef203d8a87d1884dfa8be6c08c409c0d3248a1ba4fefff62824750a85c49e09713d316865cac2c7d46838c5e94180782d0199cac67f3a48b6d275bd6012ede3def203d8ad7c1084dfbc8e6d00c509c0f3018a3ba4fefff61924541a858c9e09d17d202865ca02c7c44828cde94180702901c9ca42773b48bef275bd685aeb61def203d8a97d0884dfb8be6c08c409c0f3008219a4bcfff62925551a8dcc9e19117d316065eac287c4e838cde1418c702901d8ce427f1bc8bef275bde852a963de3203d8a87c1884ffa89e6c084409c0f3208219a4f6fff62924750e8dc49e19997d3060654ac2c7e44828cde5418ccf68a0f2a824069f8f2731620443f7932d604458f852a30629710d721b9bf850f3b9aed1fb40079c7d86bccb40aa5332163bf2783c4b1c88c17db34fb46ad623cf68a0f2c820021f8f0735420443f7932d604458fd52a33629710d3a9b8af850f3b8ae95fb44079c7d86bceb40be5330163bf27c3c531c8ae179334cb46ec62bcf60e0f28004029f8f273142054bf7933d424458f852a346293109e21b9bf850f399aed1db50079c7c96bccb40aa5330163bf2783c5b1c8cc179334f3463d623cf68a0f28820821f8f2735620443f7972d605458fc52a306297109f21b8af854f399ae91fb40079c7c86b8cb40aa5332163bf2783c5b1c88e07d334e346bd623cf68a0f2c824061f8f0731620043f7932de07458fc52a3362971097a9b8bf850f3b9ae917b44079c7d86bccb40aa52301639f2783c531c88e179b34e346ec627cf68a0f2c820861f8f2735630443f7932de05458fc52a3362b71097a9b887850f339ae91fb50179c7d86b8cb40ae52301639f2787c431c88e169334e746ec6233510a81d347cbfcdbac3876fd4dd421ad0710a1e6f5d9aca642ec1d714660ef407a04ebf8eeb6882d2b15ee72718757923aa25df36f3036e88991aadaa859ccf3516a81d3474bfcdaac3076fd4dd4212d0514a1e6f5d92da642ee5d714640ef487204cbfae696882d2b05ee76610757903aa27dfb6d3016e88993aa5ae869ccf3514a81db454bfcdaac3876fd5cd4312d0714a1e6b5db6da642ae1d714560ef407a04e1fae696886d2905ee767187579032a27df36d3036e88983aadeec79ccf3514a81d347cb7cdbac3876fd5cd431bd0734a1e6b5d96ca642ee1d714760ef507e04ebfae696882d2b15ee766186479032a25df26f3036e88983aadea85bccf3514a81d345cbfcdaac3876fd4cd431ad0514a1e6f5db2da642ec1d714660ef407a04e3faee96886d2b05ee72618757903aa27df36d7036e88983aedaea69ccf3516a81d347cb7edaac2076fd4c5421ad0514a1e6f5db6da242ee5d714660cf587204c3faee9688292b05ee76610757d03aa27df26f7036e88993aa5ae849ccf1b87586be1bf05b7137eec06da02a9dfeb836cf6b159f1830d0b7e667b7bb83524ba466010c44bb54e3e97c0e08b2fe654437acb9f3d76395047e4c6a7b8f4101b8f586be1ff07b713feec06da22a9ddcb836cf69159f1830d0b76667b73b83d24ba466830c44bb5463897c0e0832f6651477bc79f2d76395247ecc6a7baf410198f586be1ff07b7137e6c06da23a9ddcb836ef69159f1830d0b76667973b83524fa4668b0c44bb5463a97c0e0832fe651477ac79f6d76391247e4c7a7baf4900b87586fe1bf05b733fecc06da02e9dfcb836cf69159f1c30d0b76667bf3a83524ba466810c44bb5463a97c0e08b2f6654477bc39f3d76391247ecc7a7baf4901b87586fe1bf05b3137e6c06da03e9ddcb836ef69159f1c30d0b7e667bfbb83524aa466830474bb5467a9780e08b2fe25c477ac39f2d76391247ecc6a7b8f490198f586fe1ff05b7137e4c06da13e9dfcb836ef69159f1830d0b76667b7bb83524aa466830c74bb54e7a97c0e08b2ff650477ac79f3d7639124fecc6a7b8f4902643ef82008a3260fcfcb4c012069e52b138a1cea36fec6251429614a179aace495e93adc88ca522a38b1bfd59d3790265ef62e40dd8ffcf2d05af53c43e8278a673ff82108ab060fdfcb4c413069e52b139a1cfa767cee252429614a57daacf095e93bdc81ca522838b039d5dd3790365af42e50d98f7cf2d05af1344be82782653ff82008ab060fdfcb4c41e069e56b138a1cda367ac6253429610a579aacf095e93bdc89ca522a38303bd59d3790365ef42e40d98ffcf2d05af13443e82782673ef82008ab270fdfcb4c01f069e523138a1cda167ac62514296108579aacf195e93bdc89ca522a38309bd5dd3790365ef42640d98ffcf6d05af13443e8278a713ef82108e3060fdfcb4c418069e52b139a1cfa36f8ee251429614a579aacb495e93bd889ca522838b0bbd59d37d0365ef62e40d98f7cf2d05af13c4be82782673ef80008ab260fcfcb4c112049e52b138a1cfa367fc62534296148579aacf095e93ad889ca422a38b037d5dd3790365ef42e50dd9ffc72d05af13c43e8278c78ed716e79a092ce6b846967d9358b8528b1973c41cacd9cda36f84cee06db7de125dd45ea2e3519364c8b2c356874594de116eb19c90bbdf330e4e1c5dcff1c78fd716a78a093ce6b8c7966d92d8b8720b1173c41cacd9cda36f80cee16db7de125dd45eb2e3519364c8b0c3560f4594de116af99c90bbdf310e5e1c5ceff1c78ed716a79a090ce6b8c6963c93d8b8320b1173c41c8cd9cda36f80cee06db7de1275dc5eb2a3519364c8b2c356870594de156af19c10bbdb330ede1c5deff1c78fd716a78a091ce6b8c7926c93d8b8720b1173c41cacd9cda36f80cee16db7de137dd45eb2e3519364e8b2c356830594de156a389e90bbdf331e5e1c5feff1c78ed716a788092ce6b8c6967c9ad8b8724b1173c41cacd9cda36f80cee06db7de125ddc5eb2e3519364c8b2cb568b4594de156a319e10bbdf331e5e1c5feff1c78fd516a798093ce6b8c7926d92d8ba720b1963c41cacd9cda36b80cee16db7de125dd45eb2e3559364c8b2c3568b4594de116ef09c90bbdf330e5e1c5feff1c2566af50363d429090c48dfa25c6be0a40d653505e0d1fd52a5d5e9027cf7e27fc7397438338d1bd8eb8907fffddeedbaa6c3b3c5271ed4b70afab6d91037fe83566af5016ad429090c48dfa35e6be0a40d453505e0d1fd42a5d5690a7cf6e2ff473974387b8d1bd8eb8903f6fddeedbaa6c3b3d5031654b10afab6791037fec25662f50373dc29010c48dfa29c6be0a40d453505e0d1fd52a5d5e9027cf7e27fc7397438738d1bd8f38906fffcfeedbaa6c3b3c50716d4b70afab6391037fe83566af50162d429090c08dfa35e6be0a40d653505e0d1fc42a5d5690a7cf6e2ff473975387b8d1bd8eb890ffffcdeedb8a6c3b3c5031ed4b10afab6791037fe83566af50162c429090c08dba31c6b60a40d453505e0d1fc42a5d549427cf7e07f67287438738d1bd8fb890ff5fcdeedaaa6c3b3c5071654b10afa97f91237fe825e6af5036bcc29010c48dfa25c2be0a40d653505e0d1fd5285d569427cf7ea6f473974383b8d1bd8fb8906fffcfcedbaa6c3b7c5071654b50afab6d91037fe00000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000000');
DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES('changes',160);
INSERT INTO sqlite_sequence VALUES('images',60);
INSERT INTO sqlite_sequence VALUES('faces',60);
INSERT INTO sqlite_sequence VALUES('face_index_rowids',60);
INSERT INTO sqlite_sequence VALUES('face_index_chunks',1);
INSERT INTO sqlite_sequence VALUES('clusters',10);
INSERT INTO sqlite_sequence VALUES('regroups',1);
INSERT INTO sqlite_sequence VALUES('people',8);
INSERT INTO sqlite_sequence VALUES('history',22);
CREATE INDEX faces_by_image ON faces (image_id);
CREATE UNIQUE INDEX faces_by_key ON faces (key) WHERE key IS NOT NULL;
CREATE INDEX people_by_name ON people (name);
CREATE INDEX confirmations_by_person ON confirmations (person_id);
CREATE INDEX rejections_by_person ON rejections (person_id);
CREATE INDEX face_pairs_by_other ON face_pairs (other_face_id);
CREATE INDEX forgotten_faces_by_image ON forgotten_faces (image_id);
CREATE INDEX history_rows_by_entry ON history_rows (history_id);
CREATE INDEX clusters_by_person ON clusters (person_id) WHERE person_id IS NOT NULL;
CREATE INDEX suggestions_by_cluster ON suggestions (cluster_id, status, confidence);
CREATE INDEX suggestions_by_person ON suggestions (person_id, status, confidence) WHERE person_id IS NOT NULL;
CREATE INDEX runners_up_by_person ON runners_up (person_id);
CREATE INDEX lookalikes_by_other ON lookalikes (other_cluster_id);
CREATE VIEW face_identities AS
    -- One row per face. Status is confirmed, suggested (for a named person), grouped (in an unnamed cluster), alone or
    -- ignored. Confidence is 1 when confirmed and 0 when alone or ignored. In three parts, so that a condition on the
    -- person, the cluster or the photograph can use an index in each.
    SELECT face.id AS face_id, face.image_id, image.path, suggestion.cluster_id, confirmation.person_id, person.name,
           'confirmed' AS status, 1.0 AS confidence
    FROM confirmations AS confirmation
    JOIN faces AS face ON face.id = confirmation.face_id
    JOIN images AS image ON image.id = face.image_id
    JOIN people AS person ON person.id = confirmation.person_id
    LEFT JOIN suggestions AS suggestion ON suggestion.face_id = face.id AND suggestion.status <> 'withheld'
    UNION ALL
    SELECT face.id, face.image_id, image.path, suggestion.cluster_id, suggestion.person_id, person.name,
           'suggested', +suggestion.confidence
    FROM suggestions AS suggestion
    JOIN faces AS face ON face.id = suggestion.face_id
    JOIN images AS image ON image.id = face.image_id
    JOIN people AS person ON person.id = suggestion.person_id
    WHERE suggestion.status = 'suggested' AND face.id NOT IN (SELECT face_id FROM confirmations)
    UNION ALL
    SELECT face.id, face.image_id, image.path, suggestion.cluster_id, CAST(NULL AS INTEGER), CAST(NULL AS TEXT),
           CASE WHEN face.id IN ignored_faces THEN 'ignored' WHEN suggestion.status = 'grouped' THEN 'grouped'
                ELSE 'alone' END,
           coalesce(suggestion.confidence, 0.0)
    FROM faces AS face
    JOIN images AS image ON image.id = face.image_id
    LEFT JOIN suggestions AS suggestion ON suggestion.face_id = face.id AND suggestion.status <> 'withheld'
    WHERE suggestion.status IS NOT 'suggested' AND face.id NOT IN (SELECT face_id FROM confirmations)
;
CREATE VIEW person_photos AS
    -- The photographs of a person: one row per person and photograph, confirmed or suggested.
    SELECT confirmation.person_id, person.name, face.image_id, image.path, image.taken, face.id AS face_id,
           'confirmed' AS status, 1.0 AS confidence
    FROM confirmations AS confirmation
    JOIN faces AS face ON face.id = confirmation.face_id
    JOIN images AS image ON image.id = face.image_id
    JOIN people AS person ON person.id = confirmation.person_id
    WHERE NOT EXISTS (SELECT 1 FROM faces AS twin CROSS JOIN confirmations AS other ON other.face_id = twin.id
                      WHERE twin.image_id = face.image_id AND twin.id < face.id AND other.person_id = person.id)
    UNION ALL
    SELECT suggestion.person_id, person.name, face.image_id, image.path, image.taken, face.id,
           'suggested', +suggestion.confidence
    FROM suggestions AS suggestion
    JOIN faces AS face ON face.id = suggestion.face_id
    JOIN images AS image ON image.id = face.image_id
    JOIN people AS person ON person.id = suggestion.person_id
    WHERE suggestion.status = 'suggested'
;
CREATE VIEW photo_people AS
    -- Who is in a photograph: one row per image, with the names joined by commas.
    SELECT image.id AS image_id, image.path, image.taken,
           (SELECT count(*) FROM faces WHERE image_id = image.id) AS faces,
           (SELECT group_concat(name, ', ') FROM (
                SELECT name FROM people WHERE NOT hidden AND id IN (
                    SELECT coalesce(confirmation.person_id, suggestion.person_id)
                    FROM faces AS face
                    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id
                    LEFT JOIN suggestions AS suggestion ON suggestion.face_id = face.id
                    WHERE face.image_id = image.id)
                ORDER BY name)) AS names
    FROM images AS image
;
CREATE VIEW person_summaries AS
    -- One row per person, with counts of faces. The cover is the confirmed face most typical of them.
    SELECT person.id AS person_id, person.name, person.born, person.hidden,
           (SELECT count(*) FROM confirmations WHERE person_id = person.id)
           + (SELECT count(*) FROM suggestions WHERE person_id = person.id AND status = 'suggested') AS faces,
           (SELECT count(*) FROM confirmations WHERE person_id = person.id) AS confirmed,
           (SELECT count(*) FROM suggestions WHERE person_id = person.id AND status = 'suggested') AS suggested,
           (SELECT count(*) FROM clusters WHERE person_id = person.id) AS clusters,
           coalesce((SELECT face_id FROM suggestions WHERE person_id = person.id AND status = 'confirmed'
                     ORDER BY confidence DESC LIMIT 1),
                    (SELECT min(face_id) FROM confirmations WHERE person_id = person.id)) AS cover_face_id
    FROM people AS person
;
CREATE VIEW cluster_summaries AS
    -- Clusters, largest first. The cover is the face of highest confidence, a confirmed one if there is any.
    SELECT cluster.id AS cluster_id, cluster.person_id, person.name,
           (SELECT count(*) FROM suggestions WHERE cluster_id = cluster.id AND status < 'withheld') AS size,
           (SELECT face_id FROM suggestions
            WHERE cluster_id = cluster.id AND status = iif(cluster.person_id IS NULL, 'grouped', 'confirmed')
            ORDER BY confidence DESC LIMIT 1) AS cover_face_id
    FROM clusters AS cluster
    LEFT JOIN people AS person ON person.id = cluster.person_id
    WHERE EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = cluster.id AND status < 'withheld')
    ORDER BY size DESC, cluster.id
;
CREATE VIEW face_runners_up AS
    -- Other people whom a face may be, without those that a decision has since ruled out.
    SELECT runner.face_id, face.image_id, runner.person_id, person.name, runner.probability
    FROM runners_up AS runner
    JOIN faces AS face ON face.id = runner.face_id
    JOIN people AS person ON person.id = runner.person_id
    WHERE runner.face_id NOT IN (SELECT face_id FROM confirmations)
      AND runner.face_id NOT IN ignored_faces
      AND NOT EXISTS (SELECT 1 FROM suggestions WHERE face_id = runner.face_id AND person_id = runner.person_id)
      AND NOT EXISTS (SELECT 1 FROM ruled_out WHERE face_id = runner.face_id AND person_id = runner.person_id)
;
CREATE VIEW uncertain_suggestions AS
    -- Suggestions for people who are not hidden, least certain first, each with its best runner-up.
    SELECT suggestion.face_id, face.image_id, image.path, suggestion.cluster_id, suggestion.person_id, person.name,
           suggestion.confidence,
           (SELECT name FROM face_runners_up WHERE face_id = face.id ORDER BY probability DESC LIMIT 1) AS runner_up
    FROM suggestions AS suggestion
    JOIN faces AS face ON face.id = suggestion.face_id
    JOIN images AS image ON image.id = face.image_id
    JOIN people AS person ON person.id = suggestion.person_id
    WHERE suggestion.status = 'suggested' AND NOT person.hidden
    ORDER BY suggestion.confidence, suggestion.face_id
;
CREATE VIEW companions AS
    -- Who appears with whom, and in how many photographs. Each pair stands both ways round: filter on the first.
    SELECT person.id AS person_id, person.name, other.id AS other_person_id, other.name AS other_name,
           count(DISTINCT own.image_id) AS photos
    FROM people AS person
    CROSS JOIN faces AS own ON own.id IN (SELECT face_id FROM confirmations WHERE person_id = person.id
                                          UNION ALL SELECT face_id FROM suggestions WHERE person_id = person.id)
    CROSS JOIN faces AS face ON face.image_id = own.image_id AND face.id <> own.id
    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id
    LEFT JOIN suggestions AS suggestion ON suggestion.face_id = face.id
    CROSS JOIN people AS other ON other.id = coalesce(confirmation.person_id, suggestion.person_id)
    WHERE other.id <> person.id AND NOT other.hidden
    GROUP BY person.id, person.name, other.id
;
CREATE VIEW cluster_lookalikes AS
    -- Two clusters that may be one person, likeliest first, without the pairs that a decision has since answered.
    -- When one of the two is named, it is the other_cluster_id. The joins are stated from both ends, so that a query
    -- can start from either.
    SELECT cluster.id AS cluster_id, other.id AS other_cluster_id, other.person_id, person.name, pair.probability
    FROM lookalikes AS pair
    JOIN clusters AS other ON other.id = pair.cluster_id OR other.id = pair.other_cluster_id
    JOIN clusters AS cluster ON cluster.id = pair.cluster_id + pair.other_cluster_id - other.id
                            AND (cluster.id = pair.cluster_id OR cluster.id = pair.other_cluster_id)
    LEFT JOIN people AS person ON person.id = other.person_id
    WHERE +cluster.person_id IS NULL AND (other.person_id IS NOT NULL OR cluster.id < other.id)
      AND other.id = pair.cluster_id + pair.other_cluster_id - cluster.id
      AND EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = cluster.id AND status < 'withheld')
      AND EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = other.id AND status < 'withheld')
      AND (min(cluster.id, other.id) << 32) + max(cluster.id, other.id) NOT IN (
          SELECT (min(one.cluster_id, two.cluster_id) << 32) + max(one.cluster_id, two.cluster_id)
          FROM face_pairs
          CROSS JOIN suggestions AS one ON one.face_id = face_pairs.face_id AND one.status <> 'withheld'
          CROSS JOIN suggestions AS two ON two.face_id = face_pairs.other_face_id AND two.status <> 'withheld')
      AND (other.person_id IS NULL OR EXISTS (
          SELECT 1 FROM suggestions AS member WHERE cluster_id = cluster.id AND status = 'grouped'
          AND NOT EXISTS (SELECT 1 FROM ruled_out WHERE face_id = member.face_id AND person_id = other.person_id)))
    ORDER BY pair.probability DESC
;
CREATE VIEW catalog_revision AS
    -- One number, which rises with every change that matters to grouping.
    SELECT coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'changes'), 0) AS revision
;
CREATE VIEW ruled_out AS
    -- Whom the user's tables say that a face cannot be. Ask it about one face and one person.
    SELECT face.id AS face_id, person.id AS person_id
    FROM faces AS face, people AS person
    WHERE EXISTS (SELECT 1 FROM rejections WHERE face_id = face.id AND person_id = person.id)
       OR (person.born IS NOT NULL AND (SELECT taken FROM images WHERE id = face.image_id) < person.born)
       OR EXISTS (SELECT 1 FROM faces AS mate CROSS JOIN confirmations ON confirmations.face_id = mate.id
                  WHERE mate.image_id = face.image_id AND mate.id <> face.id AND person_id = person.id)
       OR EXISTS (SELECT 1 FROM face_pairs AS pair CROSS JOIN confirmations ON confirmations.face_id = pair.other_face_id
                  WHERE pair.face_id = face.id AND verdict <> 'same' AND person_id = person.id)
       OR EXISTS (SELECT 1 FROM face_pairs AS pair CROSS JOIN confirmations ON confirmations.face_id = pair.face_id
                  WHERE pair.other_face_id = face.id AND verdict <> 'same' AND person_id = person.id)
;
CREATE VIEW suggestion_rules AS
    -- The status that each row of `suggestions` may have. Of two faces in one photograph that would be one person, the
    -- one already shown stays.
    SELECT suggestion.face_id, cluster.person_id, CASE
        WHEN confirmation.person_id = cluster.person_id THEN 'confirmed'
        WHEN confirmation.person_id IS NOT NULL
          OR face.id IN ignored_faces
          OR EXISTS (SELECT 1 FROM ruled_out WHERE face_id = face.id AND person_id = cluster.person_id)
          OR EXISTS (SELECT 1 FROM faces AS mate CROSS JOIN suggestions AS rival ON rival.face_id = mate.id
                     WHERE mate.image_id = face.image_id AND mate.id <> face.id AND rival.status <> 'withheld'
                       AND (rival.cluster_id = cluster.id OR rival.person_id = cluster.person_id))
          OR EXISTS (SELECT 1 FROM face_pairs AS pair CROSS JOIN suggestions AS rival ON rival.face_id = other_face_id
                     WHERE pair.face_id = face.id AND verdict <> 'same' AND rival.status <> 'withheld'
                       AND (rival.cluster_id = cluster.id OR rival.person_id = cluster.person_id))
          OR EXISTS (SELECT 1 FROM face_pairs AS pair CROSS JOIN suggestions AS rival ON rival.face_id = pair.face_id
                     WHERE pair.other_face_id = face.id AND verdict <> 'same' AND rival.status <> 'withheld'
                       AND (rival.cluster_id = cluster.id OR rival.person_id = cluster.person_id))
          THEN 'withheld'
        WHEN cluster.person_id IS NULL THEN 'grouped'
        ELSE 'suggested' END AS status
    FROM suggestions AS suggestion
    CROSS JOIN clusters AS cluster ON cluster.id = suggestion.cluster_id
    CROSS JOIN faces AS face ON face.id = suggestion.face_id
    LEFT JOIN confirmations AS confirmation ON confirmation.face_id = face.id
;
CREATE VIEW routine_recheck (face_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER routine_recheck INSTEAD OF INSERT ON routine_recheck BEGIN
    -- Bring one face's suggestion into line with the rules.
    UPDATE suggestions SET (status, person_id) = (
        SELECT status, iif(status = 'withheld', NULL, person_id)
        FROM (SELECT status, person_id FROM suggestion_rules WHERE face_id = NEW.face_id LIMIT 1 OFFSET 0))
    WHERE face_id = NEW.face_id;
END
;
CREATE VIEW routine_assign (cluster_id, person_id) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER routine_assign INSTEAD OF INSERT ON routine_assign BEGIN
    -- Give a cluster to a person, or to nobody.
    UPDATE clusters SET person_id = NEW.person_id WHERE id = NEW.cluster_id;
    INSERT INTO routine_recheck SELECT face_id FROM suggestions WHERE cluster_id = NEW.cluster_id;
END
;
CREATE VIEW routine_settle (face_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER routine_settle INSTEAD OF INSERT ON routine_settle BEGIN
    -- Take in whatever was decided about a face: for itself, for its cluster, and for the faces that it bears on.
    INSERT INTO routine_recheck VALUES (NEW.face_id);
    -- A cluster with no confirmed face goes to this face's person, or to nobody, unless the face was taken out of it.
    INSERT INTO routine_assign
        SELECT cluster.id, confirmation.person_id
        FROM suggestions AS suggestion
        CROSS JOIN clusters AS cluster ON cluster.id = suggestion.cluster_id
        LEFT JOIN confirmations AS confirmation ON confirmation.face_id = suggestion.face_id AND NOT EXISTS (
            SELECT 1 FROM face_pairs AS pair CROSS JOIN suggestions AS rival ON rival.face_id = pair.other_face_id
            WHERE pair.face_id = NEW.face_id AND verdict <> 'same' AND rival.cluster_id = cluster.id)
        WHERE suggestion.face_id = NEW.face_id AND cluster.person_id IS NOT confirmation.person_id
          AND NOT EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = cluster.id AND status = 'confirmed');
    INSERT INTO routine_recheck
        SELECT other.face_id
        FROM (SELECT id FROM faces WHERE image_id = (SELECT image_id FROM faces WHERE id = NEW.face_id)
              UNION ALL SELECT other_face_id FROM face_pairs WHERE face_id = NEW.face_id
              UNION ALL SELECT face_id FROM face_pairs WHERE other_face_id = NEW.face_id) AS related
        CROSS JOIN suggestions AS other ON other.face_id = related.id
        WHERE other.face_id <> NEW.face_id AND (other.status = 'withheld'
           OR other.person_id = (SELECT person_id FROM confirmations WHERE face_id = NEW.face_id));
END
;
CREATE VIEW routine_touch (face_id) AS SELECT NULL WHERE 0;
CREATE TRIGGER routine_touch INSTEAD OF INSERT ON routine_touch BEGIN
    -- Note a change to a face for the next regroup, and show it at once.
    INSERT INTO changes (face_id, image_id) SELECT id, image_id FROM faces WHERE id = NEW.face_id;
    INSERT INTO routine_settle SELECT NEW.face_id WHERE EXISTS (SELECT 1 FROM clusters);
END
;
CREATE VIEW routine_unlist (face_id, cluster_id) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER routine_unlist INSTEAD OF INSERT ON routine_unlist BEGIN
    -- Take a face that has lost its vector out of its cluster. An empty cluster goes too.
    INSERT INTO changes (face_id, cluster_id) VALUES (NEW.face_id, NEW.cluster_id);
    DELETE FROM runners_up WHERE face_id = NEW.face_id;
    DELETE FROM suggestions WHERE face_id = NEW.face_id;
    DELETE FROM clusters
        WHERE id = NEW.cluster_id AND NOT EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = NEW.cluster_id);
    INSERT INTO routine_assign
        SELECT id, NULL FROM clusters WHERE id = NEW.cluster_id AND person_id IS NOT NULL
        AND NOT EXISTS (SELECT 1 FROM suggestions WHERE cluster_id = NEW.cluster_id AND status = 'confirmed');
END
;
CREATE TRIGGER cluster_deleted AFTER DELETE ON clusters BEGIN
    DELETE FROM suggestions WHERE cluster_id = OLD.id;
    DELETE FROM lookalikes WHERE cluster_id = OLD.id;
    DELETE FROM lookalikes WHERE other_cluster_id = OLD.id;
END;
CREATE TRIGGER model_inserting BEFORE INSERT ON embedding_model BEGIN
    SELECT RAISE(ABORT, 'embedding_model has one row: update it');
END;
CREATE TRIGGER model_deleting BEFORE DELETE ON embedding_model BEGIN
    SELECT RAISE(ABORT, 'embedding_model has one row: update it');
END;
CREATE TRIGGER model_changed AFTER UPDATE ON embedding_model
WHEN (OLD.dimension IS NOT NULL AND NEW.dimension IS NOT OLD.dimension)
  OR (OLD.name IS NOT NULL AND NEW.name IS NOT OLD.name) BEGIN
    SELECT RAISE(ABORT, 'vectors of two models cannot be compared: delete the vectors before changing the model')
        WHERE EXISTS (SELECT 1 FROM vectors);
    DELETE FROM calibration;
    UPDATE images SET modified_ns = NULL WHERE modified_ns IS NOT NULL;
END;
CREATE TRIGGER model_named AFTER UPDATE OF name ON embedding_model WHEN NEW.name IS NOT OLD.name BEGIN
    INSERT INTO changes (face_id) VALUES (NULL);
END;
CREATE TRIGGER image_inserting BEFORE INSERT ON images
WHEN EXISTS (SELECT 1 FROM images WHERE id = NEW.id) OR EXISTS (SELECT 1 FROM images WHERE path = NEW.path) BEGIN
    INSERT OR IGNORE INTO replace_guard SELECT NULL FROM images WHERE (id = NEW.id OR path = NEW.path) AND (
        EXISTS (SELECT 1 FROM faces WHERE image_id = images.id)
        OR EXISTS (SELECT 1 FROM forgotten_faces WHERE image_id = images.id));
END;
CREATE TRIGGER image_updating BEFORE UPDATE ON images BEGIN
    SELECT RAISE(ABORT, 'an id never changes') WHERE NEW.id <> OLD.id;
    SELECT RAISE(ABORT, 'another image has that path') FROM images WHERE path = NEW.path AND id <> OLD.id;
END;
CREATE TRIGGER image_dated AFTER UPDATE OF taken ON images WHEN NEW.taken IS NOT OLD.taken BEGIN
    INSERT INTO routine_touch SELECT id FROM faces WHERE image_id = NEW.id;
END;
CREATE TRIGGER image_deleting BEFORE DELETE ON images BEGIN
    DELETE FROM faces WHERE image_id = OLD.id;
    UPDATE forgotten_faces SET image_id = NULL WHERE image_id = OLD.id;
END;
CREATE TRIGGER face_inserting BEFORE INSERT ON faces
WHEN NOT EXISTS (SELECT 1 FROM images WHERE id = NEW.image_id)
  OR EXISTS (SELECT 1 FROM faces WHERE id = NEW.id)
  OR (NEW.key IS NOT NULL AND EXISTS (SELECT 1 FROM faces WHERE key = NEW.key)) BEGIN
    SELECT RAISE(ABORT, 'no image has that id') WHERE NOT EXISTS (SELECT 1 FROM images WHERE id = NEW.image_id);
    INSERT OR IGNORE INTO replace_guard VALUES (NULL);
END;
CREATE TRIGGER face_updating BEFORE UPDATE ON faces BEGIN
    SELECT RAISE(ABORT, 'an id never changes') WHERE NEW.id <> OLD.id;
    SELECT RAISE(ABORT, 'no image has that id') WHERE NOT EXISTS (SELECT 1 FROM images WHERE id = NEW.image_id);
    SELECT RAISE(ABORT, 'another face has that key') FROM faces WHERE key = NEW.key AND id <> OLD.id;
END;
CREATE TRIGGER face_updated AFTER UPDATE ON faces
WHEN NEW.image_id <> OLD.image_id OR NEW.crop_px IS NOT OLD.crop_px BEGIN
    INSERT INTO changes (image_id) SELECT OLD.image_id WHERE NEW.image_id <> OLD.image_id;
    INSERT INTO routine_touch VALUES (NEW.id);
END;
CREATE TRIGGER face_deleting BEFORE DELETE ON faces BEGIN
    DELETE FROM vectors WHERE face_id = OLD.id;
    INSERT INTO routine_unlist SELECT face_id, cluster_id FROM suggestions WHERE face_id = OLD.id;
    DELETE FROM runners_up WHERE face_id = OLD.id;
    DELETE FROM confirmations WHERE face_id = OLD.id;
    DELETE FROM unconfirmed_faces WHERE face_id = OLD.id;
    DELETE FROM rejections WHERE face_id = OLD.id;
    DELETE FROM ignored_faces WHERE face_id = OLD.id;
    DELETE FROM face_pairs WHERE face_id = OLD.id;
    DELETE FROM face_pairs WHERE other_face_id = OLD.id;
END;
CREATE TRIGGER vector_inserted AFTER INSERT ON vectors BEGIN
    SELECT RAISE(ABORT, 'no face has that id') WHERE NOT EXISTS (SELECT 1 FROM faces WHERE id = NEW.face_id);
    SELECT RAISE(ABORT, 'an embedding is 4 bytes (one float32) for each of embedding_model.dimension')
        FROM embedding_model
        WHERE length(NEW.embedding) <> 4 * coalesce(dimension, min(max(length(NEW.embedding) / 4, 2), 4096));
    INSERT INTO stale_vectors VALUES (NEW.face_id) ON CONFLICT DO NOTHING;
    INSERT INTO changes (face_id) VALUES (NEW.face_id);
END;
CREATE TRIGGER first_vector_inserted AFTER INSERT ON vectors WHEN (SELECT dimension FROM embedding_model) IS NULL BEGIN
    UPDATE embedding_model SET dimension = length(NEW.embedding) / 4;
END;
CREATE TRIGGER vector_updated AFTER UPDATE ON vectors
WHEN NEW.face_id <> OLD.face_id OR NEW.embedding <> OLD.embedding BEGIN
    SELECT RAISE(ABORT, 'an id never changes') WHERE NEW.face_id <> OLD.face_id;
    SELECT RAISE(ABORT, 'an embedding is 4 bytes (one float32) for each of embedding_model.dimension')
        FROM embedding_model WHERE length(NEW.embedding) <> 4 * dimension;
    INSERT INTO stale_vectors VALUES (NEW.face_id) ON CONFLICT DO NOTHING;
    INSERT INTO changes (face_id) VALUES (NEW.face_id);
END;
CREATE TRIGGER vector_deleted AFTER DELETE ON vectors BEGIN
    INSERT INTO stale_vectors VALUES (OLD.face_id) ON CONFLICT DO NOTHING;
    INSERT INTO routine_unlist VALUES (OLD.face_id, (SELECT cluster_id FROM suggestions WHERE face_id = OLD.face_id));
END;
CREATE TRIGGER person_inserting BEFORE INSERT ON people WHEN EXISTS (SELECT 1 FROM people WHERE id = NEW.id) BEGIN
    INSERT OR IGNORE INTO replace_guard VALUES (NULL);
END;
CREATE TRIGGER person_updating BEFORE UPDATE ON people WHEN NEW.id <> OLD.id BEGIN
    SELECT RAISE(ABORT, 'an id never changes');
END;
CREATE TRIGGER person_renamed AFTER UPDATE OF name ON people WHEN NEW.name <> OLD.name BEGIN
    INSERT INTO former_names VALUES (OLD.id, OLD.name) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER person_dated AFTER UPDATE OF born ON people WHEN NEW.born IS NOT OLD.born BEGIN
    INSERT INTO changes (cluster_id) SELECT id FROM clusters WHERE person_id = NEW.id;
    -- The faces that the old date kept from this person are free again.
    INSERT INTO changes (image_id) SELECT id FROM images WHERE taken < OLD.born AND (taken < NEW.born) IS NOT TRUE;
    INSERT INTO changes (face_id) SELECT min(face_id) FROM confirmations WHERE person_id = NEW.id;
    INSERT INTO routine_assign SELECT id, person_id FROM clusters WHERE person_id = NEW.id;
END
;
CREATE TRIGGER person_deleting BEFORE DELETE ON people BEGIN
    DELETE FROM confirmations WHERE person_id = OLD.id;
    DELETE FROM rejections WHERE person_id = OLD.id;
    DELETE FROM former_names WHERE person_id = OLD.id;
    DELETE FROM runners_up WHERE person_id = OLD.id;
    INSERT INTO routine_assign SELECT id, NULL FROM clusters WHERE person_id = OLD.id;
END;
CREATE VIEW routine_admit (face_id, person_id) AS SELECT NULL, NULL WHERE 0;
CREATE TRIGGER routine_admit INSTEAD OF INSERT ON routine_admit BEGIN
    -- Refuse a decision just written if it names nothing or contradicts another; otherwise take it in.
    SELECT CASE
        WHEN NOT EXISTS (SELECT 1 FROM faces WHERE id = NEW.face_id) THEN RAISE(ABORT, 'no face has that id')
        WHEN NEW.person_id NOT IN (SELECT id FROM people) AND NEW.person_id IS NOT NULL
            THEN RAISE(ABORT, 'no person has that id')
        WHEN EXISTS (SELECT 1 FROM confirmations JOIN rejections USING (face_id, person_id) WHERE face_id = NEW.face_id)
            THEN RAISE(ABORT, 'a face cannot be both confirmed and rejected as one person: delete the earlier decision')
        WHEN NEW.face_id IN ignored_faces AND NEW.face_id IN (SELECT face_id FROM confirmations)
            THEN RAISE(ABORT, 'a face cannot be both confirmed and ignored: delete the earlier decision')
    END;
    INSERT INTO routine_touch VALUES (NEW.face_id);
END
;
CREATE TRIGGER confirmation_inserted AFTER INSERT ON confirmations BEGIN
    INSERT INTO routine_admit VALUES (NEW.face_id, NEW.person_id);
    DELETE FROM unconfirmed_faces WHERE face_id = NEW.face_id;
END;
CREATE TRIGGER confirmation_updated AFTER UPDATE ON confirmations
WHEN NEW.face_id <> OLD.face_id OR NEW.person_id <> OLD.person_id BEGIN
    SELECT RAISE(ABORT, 'a decision stays with its face: delete it and insert another') WHERE NEW.face_id <> OLD.face_id;
    INSERT INTO routine_admit VALUES (NEW.face_id, NEW.person_id);
END;
CREATE TRIGGER confirmation_deleted AFTER DELETE ON confirmations BEGIN
    INSERT INTO unconfirmed_faces VALUES (OLD.face_id) ON CONFLICT DO NOTHING;
    INSERT INTO routine_touch VALUES (OLD.face_id);
END;
CREATE TRIGGER rejection_inserted AFTER INSERT ON rejections BEGIN
    INSERT INTO routine_admit VALUES (NEW.face_id, NEW.person_id);
END;
CREATE TRIGGER rejection_updated AFTER UPDATE ON rejections BEGIN
    SELECT RAISE(ABORT, 'a decision stays with its face: delete it and insert another') WHERE NEW.face_id <> OLD.face_id;
    INSERT INTO routine_admit VALUES (NEW.face_id, NEW.person_id);
END;
CREATE TRIGGER rejection_deleted AFTER DELETE ON rejections BEGIN
    INSERT INTO routine_touch VALUES (OLD.face_id);
END;
CREATE TRIGGER ignored_face_inserted AFTER INSERT ON ignored_faces BEGIN
    INSERT INTO routine_admit VALUES (NEW.face_id, NULL);
END;
CREATE TRIGGER ignored_face_updated AFTER UPDATE ON ignored_faces WHEN NEW.face_id <> OLD.face_id BEGIN
    SELECT RAISE(ABORT, 'a decision stays with its face: delete it and insert another');
END;
CREATE TRIGGER ignored_face_deleted AFTER DELETE ON ignored_faces BEGIN
    INSERT INTO routine_touch VALUES (OLD.face_id);
END;
CREATE TRIGGER face_pair_inserted AFTER INSERT ON face_pairs BEGIN
    SELECT RAISE(ABORT, 'the pair already stands the other way round with the opposite verdict: delete that row')
        FROM face_pairs WHERE face_id = NEW.other_face_id AND other_face_id = NEW.face_id
        AND (verdict = 'same') <> (NEW.verdict = 'same');
    INSERT INTO routine_admit VALUES (NEW.face_id, NULL), (NEW.other_face_id, NULL);
END;
CREATE TRIGGER face_pair_updating BEFORE UPDATE ON face_pairs BEGIN
    SELECT RAISE(ABORT, 'a pair is never updated: delete it and insert another');
END;
CREATE TRIGGER face_pair_deleted AFTER DELETE ON face_pairs BEGIN
    INSERT INTO routine_touch VALUES (OLD.face_id), (OLD.other_face_id);
END;
CREATE TRIGGER history_deleting BEFORE DELETE ON history BEGIN
    DELETE FROM history_rows WHERE history_id = OLD.id;
END;
PRAGMA writable_schema=OFF;
COMMIT;
