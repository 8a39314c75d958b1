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
    custom: Annotated[Roots, typer.Option(help="A folder with refs/, queries/ and truth.csv. May be repeated.")] = None,
    unrelated: Annotated[
        Path | None, typer.Option(help="Set the threshold by chance matches between this folder's subfolders.")
    ] = None,
    false_alarms: Annotated[
        float, typer.Option(min=1e-6, max=1000, help="With --unrelated: false segments in an hour of queries.")
    ] = 0.25,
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
    if not (muscle or ccweb or custom or unrelated):
        raise typer.BadParameter("name at least one data set with --muscle, --ccweb, --custom or --unrelated")

    from msvsm.cli.terminal import finish
    from msvsm.config import load_config
    from msvsm.library.index import scratch_folder
    from msvsm.support.output import OutputFolder
    from msvsm.work.jobs import Workers
    from msvsm_datasets.ccweb import CcWeb
    from msvsm_datasets.custom import Custom
    from msvsm_datasets.muscle import Muscle
    from msvsm_eval.calibration import output
    from msvsm_eval.calibration.steps import calibrated
    from msvsm_eval.calibration.unrelated import Unrelated
    from msvsm_eval.harness.subset import Subset

    start = load_config(config)
    datasets = [*map(Muscle, muscle or ()), *map(CcWeb, ccweb or ()), *map(Custom, custom or ())]
    subsets = [Subset.of(dataset, within_topic=within_topic, configs=[start]) for dataset in datasets]
    families = Unrelated(unrelated, false_alarms) if unrelated else None
    folder = OutputFolder(out, *(f"{start.name}{ending}" for ending in (".toml", ".json", ".png", "-chance.png")))
    if (folder.path / f"{start.name}.toml").resolve() == Path(config).resolve():
        raise typer.BadParameter("the result would replace the configuration that it extends; choose another --out")
    with scratch_folder() as scratch, Workers(jobs, None, None) as workers:
        result = calibrated(config, subsets, families, tune or (), passes, scratch, cache, workers)
    print(output.write(folder, config, result), end="")
    finish(sorted(result.problems, key=lambda problem: problem.path))
