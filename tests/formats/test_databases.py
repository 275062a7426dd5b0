import gc
import os
import random
import weakref
from pathlib import Path

import cv2
import lmdb
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import caffelike
from caffelike.diagnostics import CaffelikeError, ConfigError, DataError, FileError
from caffelike.formats import leveldb_reader, opened_file
from caffelike.formats.databases import Database
from caffelike.formats.lmdb_reader import LmdbReader
from caffelike.proto import pb
from tests.data.files import layer, make_net, pixels, raw_datum, take, write_database

IMAGES = pixels(6, 3, 4, 5)
GOOD = [raw_datum(image, index) for index, image in enumerate(IMAGES)]
backends = pytest.mark.parametrize("backend", ["LMDB", "LEVELDB"])


def data_net(settings="batch_size: 2", transform="", **options):
    return make_net(layer("Data", f'source: "db" {settings}', transform), **options)


def encoded(content):
    return pb.Datum(data=bytes(content), encoded=True).SerializeToString()


@backends
def test_two_nets_share_a_read_only_database_and_leave_it_as_it_is(backend):
    write_database("db", GOOD, backend)
    before = {file: file.read_bytes() for file in Path("db").iterdir()}
    for path in (*before, Path("db")):
        path.chmod(0o555)
    train, test = data_net(), data_net("batch_size: 3", phase=caffelike.TEST)
    assert_array_equal(take(train, 1)[1], [0, 1])
    assert_array_equal(take(test, 2)[0], IMAGES)
    test.layers[0].close()
    assert_array_equal(take(train, 2)[1], [2, 3, 4, 5])
    train.layers[0].close()
    assert {file: file.read_bytes() for file in Path("db").iterdir()} == before
    Path("db").chmod(0o755)


def test_labels_of_any_size_and_float_records_mix_with_raw_ones():
    floats = pb.Datum(channels=1, height=1, width=2, float_data=[0.5, -7], label=-1)
    raw = raw_datum(np.array([[[255, 3]]], np.uint8), 70000)
    write_database("db", [floats.SerializeToString(), raw])
    data, labels = take(data_net(), 1)
    assert_array_equal(data[:, 0, 0], [[0.5, -7], [255, 3]])
    assert_array_equal(labels, [-1, 70000])


def test_records_of_different_sizes_need_a_crop_or_a_batch_of_one():
    images = [pixels(1, 4, 4), pixels(1, 6, 8)]
    write_database("db", list(map(raw_datum, images)))
    single = data_net("batch_size: 1")
    for image in images:
        assert_array_equal(single.forward()["data"][0], image)
    cropped = data_net(transform="crop_size: 4", phase=caffelike.TEST).forward()["data"]
    assert_array_equal(cropped, [images[0], images[1][:, 1:5, 2:6]])
    with pytest.raises(DataError, match=r"`key0001` of `db` has the shape \(1, 6, 8\)"):
        data_net().forward()


@pytest.mark.parametrize(
    ("transform", "flag"), [("", cv2.IMREAD_COLOR), ("force_gray: true", cv2.IMREAD_GRAYSCALE)]
)
def test_jpeg_records_are_decoded_as_by_opencv(transform, flag):
    content = cv2.imencode(".jpg", pixels(17, 23, 3))[1]
    write_database("db", [encoded(content)])
    got = data_net("batch_size: 1", transform).forward()["data"][0]
    want = np.atleast_3d(cv2.imdecode(content, flag)).transpose(2, 0, 1)
    np.testing.assert_allclose(got, want, atol=1)


@backends
@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (b"\xff\xff\xff", "is not a Datum"),
        (GOOD[0][:20], "is not a Datum"),
        (b"", r"has the shape \(0, 0, 0\)"),
        (
            pb.Datum(channels=3, height=4, width=5, data=b"abc").SerializeToString(),
            "holds 3 values",
        ),
        (encoded(b"text"), "is not in a known image format"),
        (encoded(cv2.imencode(".png", pixels(4, 5, 3))[1][:60]), "is cut short"),
    ],
)
def test_a_bad_record_is_named_when_it_is_due_and_is_not_consumed(backend, record, reason):
    write_database("db", [*GOOD[:5], record], backend)
    net = data_net()
    assert_array_equal(take(net, 2)[1], [0, 1, 2, 3])
    state = net.layers[0].get_state()
    for _ in range(2):
        with pytest.raises(DataError, match=f"`in`: the record `key0005` of `db` {reason}"):
            net.forward()
    assert net.layers[0].get_state() == state


@backends
def test_a_bad_record_is_named_in_a_shuffled_epoch_too(backend):
    write_database("db", [*GOOD[:3], b"\xff", *GOOD[3:]], backend)
    with pytest.raises(DataError, match="`key0003`"):
        take(data_net("batch_size: 2 shuffle: true"), 4)


@backends
def test_an_empty_database_is_refused(backend):
    write_database("db", [], backend)
    with pytest.raises(FileError, match="`db` has no records"):
        data_net()


def test_a_stated_backend_must_be_the_true_one():
    write_database("db", GOOD)
    with pytest.raises(ConfigError, match="write `backend: LMDB`"):
        data_net("batch_size: 1 backend: LEVELDB")


def test_a_folder_that_is_no_database_is_refused():
    Path("db").mkdir()
    with pytest.raises(FileError, match="`db` is not a database"):
        data_net()


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.99])
def test_a_cut_lmdb_is_refused_before_it_is_read(share):
    write_database("db", [raw_datum(image) for image in pixels(20, 3, 40, 40)])
    os.truncate("db/data.mdb", int(os.path.getsize("db/data.mdb") * share))
    with pytest.raises(FileError, match=r"db/data\.mdb"):
        data_net()


def test_a_damaged_leveldb_is_named():
    write_database("db", [raw_datum(image) for image in pixels(20, 3, 40, 40)], "LEVELDB")
    (table,) = Path("db").glob("*.ldb")
    content = bytearray(table.read_bytes())
    content[len(content) // 2] ^= 0xFF
    table.write_bytes(content)
    with pytest.raises(DataError, match="the LevelDB `db` is damaged"):
        take(data_net(), 10)


def test_a_leveldb_in_a_reference_cycle_is_closed_in_order():
    write_database("db", GOOD, "LEVELDB")
    database = Database(Path("db"))
    assert database.run(0, 2) == GOOD[:2]
    database.cycle, alive = database, weakref.ref(database)
    del database
    gc.collect()
    assert alive() is None


def test_an_lmdb_may_be_open_in_the_users_own_code():
    write_database("db", GOOD)
    with lmdb.open("db"):
        net = data_net()
    with lmdb.open("db"):
        assert_array_equal(take(net, 3)[0], IMAGES)


# Releases of the package from before LMDB 1.0 write one format only.
LMDB_OPTIONS = [{}, *([{"lib_version": 1}] if hasattr(lmdb.Environment, "lib_version") else [])]


@pytest.mark.parametrize("options", LMDB_OPTIONS)
@pytest.mark.parametrize("seed", range(4))
def test_an_lmdb_with_a_history_is_read_as_by_the_library(options, seed):
    chance = random.Random(seed)
    with lmdb.open("db", map_size=1 << 28, sync=False, **options) as env:
        for _ in range(2 + seed):
            with env.begin(write=True) as transaction:
                for key in list(transaction.cursor().iternext(values=False))[::5]:
                    transaction.delete(key)
                for _ in range(6**seed * 2):
                    size = chance.choice([0, 1, 700, 1900, chance.randrange(13000)])
                    transaction.put(
                        chance.randbytes(chance.randint(1, 400)), chance.randbytes(size)
                    )
        with env.begin() as transaction:
            keys, values = zip(*transaction.cursor(), strict=True)
    assert tuple(Database(Path("db"))) == values
    reader = LmdbReader(Path("db/data.mdb"))
    assert [reader.key(number) for number in reversed(range(reader.size))] == list(keys[::-1])


@pytest.mark.parametrize("options", LMDB_OPTIONS)
def test_an_lmdb_that_ends_before_its_freed_pages_is_whole(options):
    short = 0
    for seed in range(30):
        chance = random.Random(seed)
        with lmdb.open(f"db{seed}", map_size=1 << 26, sync=False, **options) as env:
            for _ in range(4):
                with env.begin(write=True) as transaction:
                    keys = [chance.randbytes(8) for _ in range(40)]
                    for key in keys:
                        transaction.put(key, chance.randbytes(chance.choice([900, 9000])))
                    for key in keys[chance.choice([1, 5]) :]:
                        transaction.delete(key)
            with env.begin() as transaction:
                values = list(transaction.cursor().iternext(keys=False))
            extent = (env.info()["last_pgno"] + 1) * env.stat()["psize"]
        short += os.path.getsize(f"db{seed}/data.mdb") < extent
        assert list(Database(Path(f"db{seed}"))) == values
    assert short


def test_an_lmdb_with_named_databases_is_not_called_damaged():
    with lmdb.open("db", max_dbs=1) as env, env.begin(write=True) as transaction:
        transaction.put(b"a", GOOD[0], db=env.open_db(b"images", transaction))
    with pytest.raises(DataError, match="holds named databases"):
        data_net()


def test_a_table_that_a_leveldbs_writer_left_unfinished_is_not_written_to(monkeypatch):
    plyvel = pytest.importorskip("plyvel")
    monkeypatch.setattr(leveldb_reader, "COPIED_WHOLE", 0)
    write_database("db", GOOD[:5], "LEVELDB")
    with plyvel.DB("db") as db:
        db.put(b"last", GOOD[5])  # it stays in the log, of which a reader makes a table
    last = max(int(file.stem) for file in Path("db").glob("0*"))
    for number in range(last + 1, last + 5):
        Path(f"db/{number:06}.ldb").write_bytes(b"unfinished")
    before = {file: file.read_bytes() for file in Path("db").iterdir()}
    assert list(Database(Path("db"))) == GOOD
    assert {file: file.read_bytes() for file in Path("db").iterdir()} == before


def test_a_damaged_lmdb_gives_records_or_one_of_our_errors(monkeypatch):
    monkeypatch.setattr(opened_file, "_CLOCK_TICK", 0)
    write_database("db", [*GOOD * 30, raw_datum(pixels(1, 80, 80))])
    file, chance, refusals = Path("db/data.mdb"), random.Random(0), 0
    whole = file.read_bytes()
    for trial in range(1500):
        content = bytearray(whole)
        start = chance.randrange(0, len(whole), 4096)
        if trial % 10:
            content[start + chance.randrange(chance.choice([160, 4096]))] = chance.randrange(256)
        else:
            content[start : start + 4096] = chance.choice([bytes, chance.randbytes])(4096)
        file.write_bytes(content)
        try:
            database = Database(Path("db"))
            assert len(database.run(0, 200)) == 200
        except CaffelikeError as error:
            assert "`db" in str(error)
            refusals += 1
    assert refusals > 100
