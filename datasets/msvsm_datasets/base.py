"""What every data set offers. Loading one reads its annotations only; videos are looked for when a run needs them."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self, TypeAlias

from msvsm.errors import DataError, MediaError
from msvsm.records import Match
from msvsm_datasets.tables import read_json

if TYPE_CHECKING:
    from msvsm.media import Source

STAND_IN_FILE = "stand-in.json"

Files: TypeAlias = "Path | tuple[Path, ...] | Source"  # a video, its key frames, or what stands for it


@dataclass(frozen=True)
class StandIn:
    """The mark of a folder that imitates a benchmark. Scores on it are not scores on the benchmark."""

    benchmark: str
    seed: int
    material: str  # where its pictures came from, in words
    edits: dict[str, str] = field(default_factory=dict)  # by `edit_key`; several edits are joined by "+"


def edit_key(query_id: str, ref_id: str) -> str:
    return f"{query_id}/{ref_id}"


@dataclass(frozen=True)
class Videos:
    """The files of a data set that are present, by id."""

    queries: dict[str, Files]
    refs: dict[str, Files]
    absent: list[str]

    @property
    def present(self) -> int:
        return len({*self.queries.values(), *self.refs.values()})


def source_of(name: str, files: Files) -> Source:
    """A video as an index takes it, under its id in the data set."""
    from msvsm.media import Images, VideoFile  # scoring rarely needs the decoder, which is slow to import

    if isinstance(files, tuple):
        return Images(name, tuple(map(Path.absolute, files)))
    return VideoFile(files, name) if isinstance(files, Path) else files


def sources_of(videos: Mapping[str, Files]) -> list[Source]:
    return [source_of(name, files) for name, files in videos.items()]


def size_of(videos: Iterable[Files]) -> int:
    """In bytes."""
    paths = (path for files in videos for path in (files if isinstance(files, tuple) else [files]))
    return sum(path.stat().st_size for path in paths if isinstance(path, Path) and path.exists())


class Names:
    """Finds the id that a text means: the id itself or a path to its file, in any letter case that is unambiguous."""

    def __init__(self, ids: Iterable[str], aliases: Iterable[tuple[str, str]] = ()) -> None:
        self._ids = {name: name for name in ids}
        spellings = {(text.casefold(), name) for text, name in (*aliases, *self._ids.items())}
        uses = Counter(text for text, _ in spellings)
        self._folded = {text: name for text, name in spellings if uses[text] == 1}

    def __contains__(self, name: str) -> bool:
        return name in self._ids

    def __len__(self) -> int:
        return len(self._ids)

    def __iter__(self) -> Iterator[str]:
        return iter(self._ids)

    def including(self, ids: Iterable[str]) -> Names:
        names = copy(self)
        names._ids = self._ids | {name: name for name in ids}
        return names

    def __call__(self, text: str) -> str:
        """The id that `text` means or, for a video outside the data set, its file's stem."""
        if known := self._ids.get(text) or self._ids.get(text.removeprefix("./")):
            return known
        name = text.replace("\\", "/").rpartition("/")[2]
        stem = name.rpartition(".")[0] or name
        # A spreadsheet may guard a cell with an apostrophe, or pad a number with zeros.
        for spelling in (name, stem, name.removeprefix("'"), stem.lstrip("0")):
            if known := self._ids.get(spelling) or self._folded.get(spelling.casefold()):
                return known
        return stem


class Dataset(ABC):
    """A benchmark's annotations, read from the folder `root`."""

    title: ClassVar[str]
    expected: ClassVar[str]  # the layout, and where the data comes from
    lists_all_queries: ClassVar[bool] = True  # whether those with no copy are in the truth too
    one_row_a_pair: ClassVar[bool] = False  # whether a pair repeated without times is an error

    query_names: Names
    ref_names: Names

    def __init__(self, root: Path | str) -> None:
        self.root = Path(root)
        if not self.root.is_dir():
            raise self.wrong_root("it is not a folder")
        self._annotation_paths: list[Path] = []
        self.stand_in = read_json(marker, StandIn) if (marker := self.find(STAND_IN_FILE)) else None
        self.load()
        files = sorted({path for path in self._annotation_paths if path.is_file()})
        self._annotations = {path.relative_to(self.root).as_posix(): path.read_bytes() for path in files}

    @abstractmethod
    def load(self) -> None:
        """Read the annotations, and set `query_names` and `ref_names`."""

    @property
    def provenance(self) -> str:
        """What tables and figures call this data."""
        mark = self.stand_in
        return f"{self.title} stand-in ({mark.material}, seed {mark.seed})" if mark else self.title

    def annotations(self) -> dict[str, bytes]:
        """The files, by their paths within the root, from which this data set loads again without its videos."""
        return self._annotations

    def as_annotation(self, path: Path) -> Path:
        """Record that `load` reads `path`, and return it. `find` and `require` do this by themselves."""
        self._annotation_paths.append(path)
        return path

    def needs_times(self, query_id: str) -> bool:
        """Whether a prediction for this query must say where the copy is."""
        return False

    def wrong_root(self, cause: str) -> DataError:
        """The error for a folder that is not this data set. It says what was expected."""
        return DataError(f"{self.root}: not laid out as {self.title}: {cause}. Expected {self.expected}")

    def find(self, *names: str) -> Path | None:
        """The first of `names` that is in the root, in any letter case."""
        entries = {entry.name.casefold(): entry for entry in sorted(self.root.iterdir())}
        return next((self.as_annotation(entries[name]) for name in map(str.casefold, names) if name in entries), None)

    def require(self, *names: str) -> Path:
        """As `find`, but it is an error if there is none."""
        if (path := self.find(*names)) is None:
            raise self.wrong_root(f"it has no {' or '.join(names)}")
        return path


class VideoDataset(Dataset):
    """A data set that configurations can be run on."""

    ranks_videos: ClassVar[bool] = False  # whether whole videos are ranked, and no segment is located

    queries: list[str]
    segments: Sequence[Match] = ()  # the true segments, where the truth has any
    _seconds: Mapping[str, float] = {}

    def is_as_published(self, videos: int) -> bool:
        """Whether these annotations, with so many videos present or absent, are those of the real benchmark, whole."""
        return False

    def find_videos(self) -> Videos:
        """Look for the files. Those that are listed but absent are counted, not an error."""
        # Of two files with one id, such as a video and its sound alone, the larger wins.
        paths = sorted(videos_under(self.root), key=lambda path: size_of([path]))
        named = [(self.name_of(path), path) for path in paths]
        return self.videos_among(named, named)

    def videos_among(self, queries: Iterable[tuple[str, Files]], refs: Iterable[tuple[str, Files]]) -> Videos:
        """Those of these videos that belong to the data set. Each comes with its id or its file's name."""
        own_queries = {video: files for name, files in queries if self.is_query(video := self.query_names(name))}
        own_refs = {video: files for name, files in refs if self.is_reference(video := self.ref_names(name))}
        absent = sorted({*self.queries, *self.ref_names} - {*own_queries, *own_refs})
        return Videos(dict(sorted(own_queries.items())), dict(sorted(own_refs.items())), absent)

    def name_of(self, path: Path) -> str:
        """The part of a video's path that says which it is."""
        return path.name

    def is_query(self, video: str) -> bool:
        return video in self.query_names

    def is_reference(self, video: str) -> bool:
        return video in self.ref_names

    def candidates(self) -> dict[str, set[str]] | None:
        """The references that each query is compared with; None for all."""
        return None

    @abstractmethod
    def restricted(self, queries: Collection[str], refs: Collection[str] | None = None) -> Self:
        """The data set with only these queries, and only these references (None for all), left in its truth."""

    def queries_named(self, name: str) -> list[str]:
        """The ids of the queries that a user means by `name`: an id, or a place in the list, counted from 1."""
        if (query := self.query_names(name)) in self.queries:
            return [query]
        return self.queries[int(name) - 1 : int(name)] if name.isdecimal() else []

    def with_query_seconds(self, seconds: Mapping[str, float]) -> Self:
        """The data set with the lengths of its queries known, so that scoring need not open them."""
        timed = copy(self)
        timed._seconds = seconds
        return timed

    def query_seconds(self, queries: Collection[str]) -> float | None:
        """How long `queries` last together; None unless all of them can be read."""
        if all(query in self._seconds for query in queries):
            return sum(self._seconds[query] for query in queries)
        files = self.find_videos().queries
        try:
            return sum(source_of(query, files[query]).facts().seconds for query in queries)
        except (KeyError, MediaError):
            return None

    def edit(self, query_id: str, ref_id: str) -> str:
        """What was done to a copy; empty where the data set does not say."""
        return self.stand_in.edits.get(edit_key(query_id, ref_id), "") if self.stand_in else ""


def files_under(folder: Path) -> list[Path]:
    """Every file below `folder` that is not hidden. Data sets are often assembled from links, so links are followed."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        if (real := Path(parent).resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [Path(parent, name) for name in sorted(names) if not name.startswith(".")]
    return found


def is_media_name(path: Path) -> bool:
    from msvsm.media.kinds import MEDIA_ENDINGS

    return path.suffix.lower() in MEDIA_ENDINGS


def videos_under(folder: Path) -> list[Path]:
    return list(filter(is_media_name, files_under(folder)))
