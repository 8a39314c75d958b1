"""Install a wheel, an sdist or a git address into a clean environment, and use it outside the checkout."""

import json
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

from footage import write_scene

package = sys.argv[1] if "://" in sys.argv[1] else Path(sys.argv[1]).resolve()
with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch)
    venv.create(folder / "env", with_pip=True)

    def run(program, *words):
        command = [folder / "env" / "bin" / program, *words]
        return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True).stdout

    run("pip", "install", "--quiet", package)
    write_scene(folder / "film.mp4", (1, 0, 12))
    write_scene(folder / "upload.mp4", (1, 4, 12))
    [match] = json.loads(run("msvsm", "compare", "upload.mp4", "film.mp4", "--format", "json", "--report", "evidence"))
    assert abs(match["ref_start"] - 4) < 0.2 and (folder / "evidence" / "index.html").is_file()
    print(run("msvsm-eval", "muscle", "--out", "results", "--cache", "cache"))
    assert json.loads((folder / "results" / "results.json").read_text())["runs"]["paper"]["q"] > 0.8
