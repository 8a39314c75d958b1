"""`train-verifier`: trains the networks by which the pixel verifier decides."""

from pathlib import Path
from typing import Annotated

import typer

from msvsm.cli.options import Jobs
from msvsm.cli.terminal import finish, progress_bar, say
from msvsm.errors import DataError
from msvsm_eval.training import require_new


def train_verifier(
    series: Annotated[
        list[Path],
        typer.Argument(help="Each a video, or a folder of videos that look alike. Nothing in it may repeat."),
    ],
    out: Annotated[Path, typer.Option(help="The .npz file to write; name it in the verifier's `weights`.")],
    work: Annotated[
        Path, typer.Option(help="A new folder for the copies that it makes. A stopped run resumes from it.")
    ],
    rounds: Annotated[
        int, typer.Option(min=1, help="Each searches with the last one's weights. The last fits only runs.")
    ] = 2,
    batches: Annotated[int, typer.Option(min=1, help="The most batches of eight pieces to take from one series.")] = 5,
    seed: Annotated[int, typer.Option(help="Decides the pieces and the edits.")] = 0,
    slides: Annotated[bool, typer.Option(help="Add generated talks whose slides share a template.")] = True,
    jobs: Jobs = None,
) -> None:
    """Train the pixel verifier on your own videos.

    It cuts each series into pieces, edits copies of them, and learns to tell those from the other pieces.
    """
    from msvsm.media import VideoFile
    from msvsm.media.files import find
    from msvsm.verifiers.pixels.decision import load_decision
    from msvsm.work.jobs import Workers
    from msvsm_eval.verifier.batches import plan_batches
    from msvsm_eval.verifier.fitting import fit_decision
    from msvsm_eval.verifier.recording import record_all
    from msvsm_eval.verifier.slides import slide_series

    require_new(out)
    videos = [[source.path for source in find(path).sources if isinstance(source, VideoFile)] for path in series]
    planned, problems = plan_batches(videos, work.absolute() / f"seed {seed}", batches, seed)
    if not planned:
        raise DataError("it takes at least two series with a video of four seconds or more")
    if slides:
        talks = slide_series(work.absolute() / "slides", seed)
        planned += plan_batches(talks, work.absolute() / f"slides {seed}", batches, seed)[0]
    recordings, weights = [], None
    with progress_bar() as progress, Workers(jobs, progress=progress) as workers:
        for number in range(1, rounds + 1):
            latest = record_all(planned, weights, work.absolute() / "features", workers, problems)
            recordings += latest
            if weights and number == rounds:  # runs are best learnt as the final networks for moments cut them
                decision, summary = fit_decision(latest, load_decision(weights).moment)
            else:
                decision, summary = fit_decision(recordings)
            decision.save(path := work.absolute() / f"round {number}.npz")
            weights = str(path)
            say(f"Round {number}: {summary}")
    decision.save(out)
    finish(list(dict.fromkeys(problems)))
