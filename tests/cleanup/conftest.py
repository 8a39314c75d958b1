from library.conftest import _in_own_folder, _made, index, msvsm, video

__all__ = ["_in_own_folder", "_made", "index", "msvsm", "video"]
