"""Failures that a user can act on. Each message names what failed and why."""


class MsvsmError(Exception):
    """The root of every error that msvsm raises on purpose."""


class ConfigError(MsvsmError):
    """A configuration is missing, malformed or names something unknown."""


class MediaError(MsvsmError):
    """A file cannot be read as picture or sound."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(name, cause)
        self.name, self.cause = name, cause

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


class NotMediaError(MediaError):
    """Nothing in a file says that it is picture or sound."""


class StorageError(MsvsmError):
    """An index or output folder cannot be opened, written or trusted."""


class ClusterError(MsvsmError):
    """A cluster cannot be reached, or has lost all its workers."""


class DataError(MsvsmError):
    """A data set, a file of predictions or a file of features is not as expected."""
