#!/bin/sh
# Remakes the papers' calibrations and the measurement of MS-VSM's scales, with msvsm-eval on the PATH.
#
#     reports/papers.sh FOOTAGE calibration|scales
#
# FOOTAGE holds clips/, pairs/ and manifest.csv, and has wild/ beside it. $WORK and $CACHE are as for remake.sh.
set -eu

footage=$(cd "$1" && pwd)
wild=$footage/../wild
cd "$(dirname "$0")/.."
WORK=${WORK:-results/stand-ins}
CACHE=${CACHE:-results/features}

# stand_in NAME BENCHMARK SEED [OPTION...]
stand_in() {
    folder=$WORK/$1 benchmark=$2 seed=$3
    shift 3
    [ -e "$folder/stand-in.json" ] || msvsm-eval make "$benchmark" "$folder" --seed "$seed" "$@"
}

# A subfolder for each family of wild/. Copies of each other go with the family of the first.
families() {
    python3 - "$wild" "$WORK/families" <<'END'
import csv, sys
from pathlib import Path
wild, out = map(Path, sys.argv[1:])
first = {}
for row in csv.DictReader((wild / "manifest.csv").open(encoding="utf-8")):
    family = first.setdefault(row["group"], row["family"]) if row["group"] else row["family"]
    link = out / family / Path(row["path"]).name
    link.parent.mkdir(parents=True, exist_ok=True)
    link.exists() or link.symlink_to(wild / row["path"])
END
}

calibrate() { msvsm-eval calibrate "$@" --out reports/calibration --cache "$CACHE"; }

calibration() {
    set -- --footage "$footage/clips" --part calibration
    stand_in cal-muscle muscle 101 "$@"
    stand_in cal-muscle-2 muscle 102 "$@"
    stand_in cal-ccweb ccweb 101 "$@"
    stand_in cal-pairs ccweb 101 "$@" --groups "$footage/pairs/pairs.csv"
    stand_in gen-muscle muscle 101
    families
    set -- --muscle "$WORK/cal-muscle"
    calibrate --config paper-visual "$@" --muscle "$WORK/cal-muscle-2" --unrelated "$WORK/families" --passes 2
    calibrate --config paper-audio "$@" --muscle "$WORK/gen-muscle"
    set -- --ccweb "$WORK/cal-ccweb" --ccweb "$WORK/cal-pairs"
    calibrate --config sig-ch "$@"
    calibrate --config align "$@" --within-topic
    calibrate --config hirach "$@" --within-topic --tune threshold --tune floor
}

scales() {
    stand_in far-muscle muscle 31 --footage "$footage/clips" --part report --distractors "$wild/videos"
    msvsm-eval muscle "$WORK/far-muscle" --config paper --no-frames --out reports/distractors --cache "$CACHE"
    python3 reports/scales/measure.py "$WORK/far-muscle" "$wild/videos" "$CACHE" reports/scales
}

case ${2:-} in
    calibration | scales) "$2" ;;
    *) echo "Name calibration or scales." >&2; exit 2 ;;
esac
