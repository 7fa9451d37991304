"""Ops that read, parse, write and print."""

# ruff: noqa: F811
import time

import numpy as np
import pytest
import tensorflow as tf
from cases import records
from oracle import INVALID_ARGUMENT, PLAIN, f, ints, raw, rng, strings, v1
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from test_state import compare  # noqa: F401

from tools import abi


def session(library, graph):
    return abi.Session(library, graph.as_graph_def().SerializeToString(), PLAIN.SerializeToString())


def test_reading_and_writing(compare, tmp_path):
    path, contents = v1.placeholder(tf.string), v1.placeholder(tf.string)
    write, read = raw.WriteFile(filename=path, contents=contents), raw.ReadFile(filename=path)
    new = strings(str(tmp_path / "new/folder/file"))
    compare(
        *(
            step
            for x in ("a\0b" * 99, "")
            for step in ((write, {path: new, contents: strings(x)}), (read, {path: new}))
        ),
        *(
            (read, {path: strings(str(x))})
            for x in (tmp_path, tmp_path / "absent", f"file://{tmp_path}/new/folder/file")
        ),
        (write, {path: strings(str(tmp_path)), contents: strings("")}),
    )
    assert [x.name for x in (tmp_path / "new/folder").iterdir()] == ["file"]


def test_writing_keeps_links_and_permissions(runnel, tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    with tf.Graph().as_default() as graph:
        write = raw.WriteFile(filename=str(link), contents="new")
    session(runnel, graph).run([], {}, [write.name])
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (
        True,
        "new",
        0o640,
    )


def test_matching(compare, tmp_path, monkeypatch):
    for name in ("a/x.txt", "a/.y.txt", "a/z.bin", "b/x.txt", "c.txt", "[d]"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.chdir(tmp_path)
    patterns = [
        "*",
        "*/*.txt",
        f"{tmp_path}/[ab]/?.*",
        "*/x.txt",
        "c.txt",
        "absent/*",
        r"\[d]",
        "",
        ["b/*", "a/*"],
    ]
    compare(*(raw.MatchingFiles(pattern=pattern) for pattern in patterns))


def test_the_clock(runnel):
    with tf.Graph().as_default() as graph:
        now = raw.Timestamp()
    ours = session(runnel, graph)
    for _ in range(2):
        assert time.time() <= ours.run([now.name])[0] <= time.time()


def test_printing(runnel, tensorflow, capfd, tmp_path):
    data = [ints(0, 9, 2, 3, 2), f(2, 3), strings(['a"\n']), True, f(0, 2)]
    with tf.Graph().as_default() as graph:
        prints = [
            raw.Print(input=1, data=data, message="m: ", summarize=n).op for n in (0, 3, 4, 7, -1)
        ]
        prints += [raw.Print(input=1, data=[2], first_n=2).op] * 3
        prints += [
            raw.PrintV2(input="b", output_stream=s, end="!")
            for s in ("stdout", "stderr", f"file://{tmp_path}/log")
        ]
    printed = []
    for library in (runnel, tensorflow):
        each = session(library, graph)
        capfd.readouterr()
        for op in prints:
            each.run([], {}, [op.name])
        printed.append(capfd.readouterr())
    assert printed[0].err.splitlines() == printed[1].err.splitlines()
    assert printed[0].out == printed[1].out
    assert (printed[0].out, (tmp_path / "log").read_text()) == ("b!", "b!b!")


def test_tensorboard_reads_the_same_events(runnel, tensorflow, tmp_path):
    with tf.Graph().as_default() as graph:
        folder = v1.placeholder(tf.string)
        writer = raw.SummaryWriter(shared_name="writer")
        create = raw.CreateSummaryFileWriter(
            writer=writer, logdir=folder, max_queue=10, flush_millis=9999, filename_suffix=".v2"
        )
        metadata = v1.SummaryMetadata(plugin_data={"plugin_name": "scalars"}).SerializeToString()
        steps = [
            raw.WriteScalarSummary(writer=writer, step=0, tag="count", value=3),
            raw.WriteSummary(
                writer=writer, step=5, tensor=0.5, tag="loss", summary_metadata=metadata
            ),
            raw.FlushSummaryWriter(writer=writer),
            raw.WriteSummary(
                writer=writer, step=6, tensor=["a", "b"], tag="text", summary_metadata=""
            ),
            raw.CloseSummaryWriter(writer=writer),
        ]
    events = []
    for name, library in {"ours": runnel, "theirs": tensorflow}.items():
        each = session(library, graph)
        each.run([], {folder.name: np.array(bytes(tmp_path / name), object)}, [create.name])
        for step in steps:
            each.run([], {}, [step.name])
        with pytest.raises(abi.StatusError) as closed:
            each.run([], {}, [steps[0].name])
        (path,) = (tmp_path / name).glob("events.out.tfevents.*.v2")
        loaded = list(LegacyEventFileLoader(str(path)).Load())
        assert all(abs(event.wall_time - time.time()) < 600 for event in loaded)
        events.append([closed.value.code] + [(e.step, e.file_version, e.summary) for e in loaded])
    assert events[0] == events[1]
    assert len(events[0]) == 5


def test_damaged_examples_are_parsed_or_refused(runnel):
    with tf.Graph().as_default() as graph:
        serialized = v1.placeholder(tf.string, [None])
        parsed = tf.io.parse_sequence_example(serialized, records.CONTEXT, records.LISTS)
        fetches = [x.name for x in records.parts(parsed)]
    ours, random, codes = session(runnel, graph), rng("damage"), set()
    for _ in range(2000):
        damaged = np.frombuffer(records.SEQUENCES[random.integers(2)], np.uint8).copy()
        damaged[random.integers(len(damaged), size=2)] = random.choice(
            [0, 1, 8, 10, 18, 128, 255], 2
        )
        try:
            ours.run(fetches, {serialized.name: records.batch(damaged.tobytes())})
            codes.add(0)
        except abi.StatusError as error:
            codes.add(error.code)
    assert codes == {0, INVALID_ARGUMENT}
