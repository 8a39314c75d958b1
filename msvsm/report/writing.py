"""Writing a page. Its template extends `base.html`, which brings `page.css` and the helpers of `common.js`."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2

from msvsm.media import Facts
from msvsm.report import wording
from msvsm.support.names import printable
from msvsm.support.output import OutputFolder


def write_page(folder: OutputFolder, template: str, **values: Any) -> None:
    """Render a template as `index.html`. `base.html` takes a `summary`, and optionally `config` and `problems`."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("msvsm.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"name": wording.short_name, "printable": printable}
    folder.write(
        "index.html", environment.get_template(template).render(wording=wording, cwd=str(Path.cwd()), **values)
    )


def video_data(name: str, folder: Path, seconds: float, facts: Facts | None, *, online: bool) -> dict[str, Any]:
    """A video as `players.js` takes it. Its length and size let the page notice that the file was replaced."""
    facts = facts or Facts()
    return {
        "name": wording.short_name(name),
        "path": printable(str(Path(name).absolute()) if online else name),
        "url": online and _url(name, folder),
        "lengths": [round(one, 2) for one in (seconds, facts.seconds) if one],
        "size": [facts.width, facts.height],
        "codec": facts.codec,
    }


def _url(name: str, folder: Path) -> str:
    """Relative where it can be, so that the page still plays when it is moved together with the videos."""
    path = Path(name).resolve()
    if path.drive != folder.resolve().drive:
        return path.as_uri()
    return quote(os.fsencode(Path(os.path.relpath(path, folder.resolve())).as_posix()))
