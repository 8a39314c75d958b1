"""`msvsm-eval calibrate`: values for the settings that the papers leave out."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

Roots = list[Path] | None


def calibrate(
    config: Annotated[str, typer.Option(help="A preset's name or a TOML file; its values are the start.")] = "paper",
    muscle: Annotated[Roots, typer.Option(help="A data set in MUSCLE-VCD's layout. May be repeated.")] = None,
    ccweb: Annotated[Roots, typer.Option(help="A data set in CC_WEB_VIDEO's layout. May be repeated.")] = None,
    within_topic: Annotated[bool, typer.Option("--within-topic", help="Compare a seed with its topic only.")] = False,
    tune: Annotated[list[str] | None, typer.Option(help="Tune only this setting, by name or dotted key.")] = None,
    passes: Annotated[int, typer.Option(min=1, help="The most passes over the settings.")] = 3,
    out: Annotated[Path, typer.Option(help="The folder for CONFIG.toml, .json and .png.")] = Path("calibration"),
    cache: Annotated[Path | None, typer.Option(help="A folder that keeps features for other runs.")] = None,
    jobs: Annotated[int | None, typer.Option(min=0, help="Worker processes; one a core by default.")] = None,
) -> None:
    """Tune a configuration's thresholds, one at a time, and print them as a configuration.

    Calibrate on data that you will not report on, such as `msvsm-eval make --part calibration` writes.
    """
    if not (muscle or ccweb):
        raise typer.BadParameter("name at least one data set with --muscle or --ccweb")

    from msvsm.cli.terminal import finish, say
    from msvsm.config import load_config
    from msvsm.library.index import scratch_folder
    from msvsm.support.output import OutputFolder
    from msvsm.work.jobs import Workers
    from msvsm_datasets.ccweb import CcWeb
    from msvsm_datasets.muscle import Muscle
    from msvsm_eval.calibration import output
    from msvsm_eval.calibration.search import Values, climb
    from msvsm_eval.calibration.trials import Trials, settings_of
    from msvsm_eval.harness.subset import Subset

    start = load_config(config)
    name, settings = start.name, settings_of(start, tune or ())
    datasets = [*map(Muscle, muscle or ()), *map(CcWeb, ccweb or ())]
    subsets = [Subset.of(dataset, within_topic=within_topic) for dataset in datasets]
    folder = OutputFolder(out, *(f"{name}.{extension}" for extension in ("toml", "json", "png")))
    if (folder.path / f"{name}.toml").resolve() == Path(config).resolve():
        raise typer.BadParameter("the result would replace the configuration that it extends; choose another --out")
    with scratch_folder() as scratch, Workers(jobs, None, None) as workers:
        say(f"Describing the videos, then tuning {len(settings)} settings.")
        trials = Trials(config, subsets, scratch, cache or scratch / "features", workers)

        def merit(values: Values) -> float | None:
            done, result = len(trials), trials.merit(values)
            if len(trials) > done:
                changes = (f"{key} = {x}" for key, x in values.items() if x != settings[key].value)
                say(f"{result:.4f}  {', '.join(changes).replace('detectors.', '') or 'as given'}")
            return result

        outcome = climb(settings, merit, passes)
        figures = trials.figures(outcome.values)
    folder.write(f"{name}.toml", toml := output.as_toml(config, outcome, out))
    folder.write(f"{name}.json", output.as_json(name, outcome, subsets, figures))
    folder.write(f"{name}.png", output.as_png(name, outcome, subsets))
    print(toml, end="")
    finish(sorted(trials.problems, key=lambda problem: problem.path))
