"""What every data set offers. Loading one reads its annotations only; videos are looked for when a run needs them."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from msvsm.errors import DataError, MediaError
from msvsm.records import Match
from msvsm_datasets.tables import read_json

if TYPE_CHECKING:
    from msvsm.media import Source

STAND_IN_FILE = "stand-in.json"

Files = Path | tuple[Path, ...]  # a video, or its key frames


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
    from msvsm.media import Images, VideoFile  # scoring rarely needs the decoder, which is slow to import

    return Images(name, tuple(map(Path.absolute, files))) if isinstance(files, tuple) else VideoFile(files, name)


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
        marker = self.root / STAND_IN_FILE
        self.stand_in = read_json(marker, StandIn) if marker.exists() else None
        self.load()

    @abstractmethod
    def load(self) -> None:
        """Read the annotations, and set `query_names` and `ref_names`."""

    @property
    def provenance(self) -> str:
        """What tables and figures call this data."""
        mark = self.stand_in
        return f"{self.title} stand-in ({mark.material}, seed {mark.seed})" if mark else self.title

    def needs_times(self, query_id: str) -> bool:
        """Whether a prediction for this query must say where the copy is."""
        return False

    def wrong_root(self, cause: str) -> DataError:
        return DataError(f"{self.root}: not laid out as {self.title}: {cause}. Expected {self.expected}")

    def find(self, *names: str) -> Path | None:
        """The first of `names` that is in the root, in any letter case."""
        entries = {entry.name.casefold(): entry for entry in sorted(self.root.iterdir())}
        return next((entries[name.casefold()] for name in names if name.casefold() in entries), None)

    def require(self, *names: str) -> Path:
        if (path := self.find(*names)) is None:
            raise self.wrong_root(f"it has no {' or '.join(names)}")
        return path


class VideoDataset(Dataset):
    """A data set that configurations can be run on."""

    queries: list[str]
    segments: Sequence[Match] = ()  # the true segments, where the truth has any

    @property
    def is_as_published(self) -> bool:
        """Whether these are the annotations of a real benchmark, whole."""
        return False

    @abstractmethod
    def find_videos(self) -> Videos:
        """Look for the files. Those that are listed but absent are counted, not an error."""

    @abstractmethod
    def restricted(self, queries: Collection[str], refs: Collection[str] | None = None) -> Self:
        """The data set with only these queries, and only these references (None for all), left in its truth."""

    @abstractmethod
    def queries_named(self, name: str) -> list[str]:
        """The ids of the queries that a user means by `name`."""

    def query_seconds(self, queries: Collection[str]) -> float | None:
        """How long `queries` last together; None unless all their files can be read."""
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
