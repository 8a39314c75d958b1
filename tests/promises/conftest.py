from library.conftest import _in_own_folder, _made, msvsm, video  # noqa: F401
