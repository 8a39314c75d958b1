"""What each command and call costs, beside the peers where they do the same job."""

from __future__ import annotations

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from inputs import FORMATS, GRAINY, Inputs
from measuring import Cost, Goal, measure, print_header, print_row

from msvsm.media import VideoFile

_CLIPS = "small clips"
_COMPILE = "from msvsm.loops import loading; loading.newly_compiled()"


def against_vpdq(inputs: Inputs, python: Path | None) -> list[Goal]:
    """`python` is that of an environment in which the exam's peers are installed."""
    large, grainy = {name: inputs.large(name) for name in FORMATS}, {name: inputs.grainy(name) for name in GRAINY}
    folders = {name: video.parent for name, video in (large | grainy).items()} | {_CLIPS: inputs.exam(1) / "refs"}
    one_second, goals = inputs.excerpt(0, 1).parent, []  # a peer needs some query
    columns = "Minutes", "msvsm, CPU s", "vPDQ, CPU s", "Ratio", "Decoding alone, CPU s", "Ratio"
    print_header("Indexing", "Video", *columns)
    for name, folder in folders.items():
        ours, theirs = indexing(folder).cpu, _peer(inputs, python, "vpdq", folder, one_second)
        minutes = sum(VideoFile(path).facts().seconds for path in folder.iterdir()) / 60
        decoding = sum(_decoding(path) for path in folder.iterdir())
        print_row(name, round(minutes), ours, theirs, ours / theirs, decoding, ours / decoding)
        if name in grainy:
            goals.append(Goal(f"Index {name}, against decoding alone", ours / decoding, 1.1))
        elif name == _CLIPS:
            goals.append(Goal(f"Index {name}, against vPDQ", ours / theirs, 0.8))
    return goals


def against_dinov2(inputs: Inputs, python: Path | None) -> None:
    exam = inputs.exam(1)
    print_header("The whole exam", "Index, CPU s", "Search, CPU s", "DINOv2, CPU s", "Ratio")
    with TemporaryDirectory() as index:
        adding = measure("msvsm", "index", exam / "refs", "--index", index).cpu
        searching = measure("msvsm", "search", exam / "queries", "--index", index).cpu
    theirs = _peer(inputs, python, "dinov2", exam / "refs", exam / "queries")
    print_row(adding, searching, theirs, (adding + searching) / theirs)


def interfaces(inputs: Inputs) -> None:
    a, b, clips, pairs = inputs.excerpt(5, 10), inputs.excerpt(8, 10), inputs.clips, inputs.clips.with_name("pairs")
    print_header("Commands and calls", "Call", "CPU s", "Wall s", "MB")
    with TemporaryDirectory() as scratch:
        index, out = ("--index", Path(scratch, "index")), Path(scratch, "out")

        def api(call: str) -> tuple[str, ...]:
            return "python", "-c", f"import msvsm; msvsm.{call}"

        def harness(name: str) -> tuple[object, ...]:
            return "msvsm-eval", name, "--out", out / name, "--cache", Path(scratch, "cache")

        stored = f"Index({str(out / 'index')!r})"
        for name, words in {
            "`msvsm --help`": ("msvsm", "--help"),
            "`msvsm-eval --help`": ("msvsm-eval", "--help"),
            "compiling the loops, once on a machine": ("python", "-c", _COMPILE),
            "`compare`, two 10-second clips": ("msvsm", "compare", a, b),
            "the same with `--report`": ("msvsm", "compare", a, b, "--report", out / "compare"),
            "the same by `msvsm.compare`": api(f"compare({str(a)!r}, {str(b)!r})"),
            "`index` the clips": ("msvsm", "index", clips, *index),
            "the same again, nothing new": ("msvsm", "index", clips, *index),
            "the same by `Index.add`": api(f"{stored}.add({str(clips)!r})"),
            "`search` them for the pairs": ("msvsm", "search", pairs, *index),
            "the same, with `--report`": ("msvsm", "search", pairs, *index, "--report", out / "search"),
            "the same by `Index.search`": api(f"{stored}.search({str(pairs)!r})"),
            "`dedupe` clips and pairs": ("msvsm", "dedupe", clips, pairs),
            "the same by `msvsm.dedupe`": api(f"dedupe({[str(clips), str(pairs)]!r})"),
            "`msvsm-eval muscle`, no data": harness("muscle"),
            "`msvsm-eval ccweb`, no data": harness("ccweb"),
        }.items():
            cost = measure(*words)
            print_row(name, cost.cpu, cost.wall, round(cost.megabytes))


def cores(inputs: Inputs) -> None:
    print_header("Two cores against one", "Indexing", "One, wall s", "Two, wall s", "Speed-up")
    for name, path in {"the clips": inputs.clips, "one two-hour file": inputs.long(2)}.items():
        one, two = (indexing(path, "--jobs", jobs).wall for jobs in (1, 2))
        print_row(name, one, two, one / two)


def memory(inputs: Inputs) -> None:
    print_header("A ten-hour file", "CPU s", "Largest process, MB")
    cost = indexing(inputs.long(10))
    print_row(cost.cpu, round(cost.megabytes))


def dedupe(inputs: Inputs) -> None:
    print_header("Deduplicating", "Files", "Groups found", "Groups made", "CPU s", "Times the row above")
    before = float("nan")
    for count in 100, 1000, 10000:
        cost = measure("msvsm", "dedupe", inputs.many(count), "--format", "csv")
        groups = {line.split(",")[0] for line in cost.output.splitlines()[1:]}
        print_row(count, len(groups), count // 10, cost.cpu, cost.cpu / before)
        before = cost.cpu


def indexing(path: Path, *options: object) -> Cost:
    with TemporaryDirectory() as index:
        return measure("msvsm", "index", path, "--index", index, *options)


def _peer(inputs: Inputs, python: Path | None, name: str, refs: Path, queries: Path) -> float:
    script = inputs.shared / "exam" / "run_peer.py"
    return measure(python, script, name, refs, queries, inputs.work / "peer.csv").cpu if python else float("nan")


def _decoding(path: Path) -> float:
    return measure(shutil.which("ffmpeg"), "-nostdin", "-threads", 1, "-i", path, "-f", "null", "-").cpu
