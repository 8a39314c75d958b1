#!/bin/sh
# Remakes the results in this folder, with msvsm-eval on the PATH.
#
#     reports/remake.sh [--footage DIR] [REPORT...]
#
# With no REPORT, it remakes all. DIR holds clips/, pairs/ and manifest.csv; it is ../shared/footage by default.
# Stand-ins are kept in $WORK and features in $CACHE. Delete both after changing the code that makes them.
set -eu

project=$(cd "$(dirname "$0")/.." && pwd)
footage=$project/../shared/footage
if [ "${1:-}" = --footage ]; then
    footage=$(cd "$2" && pwd)
    shift 2
fi
cd "$project"
WORK=${WORK:-results/stand-ins}
CACHE=${CACHE:-results/features}

# stand_in NAME BENCHMARK PART SEED [OPTION...]
stand_in() {
    folder=$WORK/$1 benchmark=$2 part=$3 seed=$4
    shift 4
    [ -e "$folder/Seed.txt" ] || [ -e "$folder/ST1GroundTruth.txt" ] ||
        msvsm-eval make "$benchmark" "$folder" --footage "$footage/clips" --part "$part" --seed "$seed" "$@"
}

# Calibration and reports share no scene and no seed.
rep_muscle() { stand_in rep-muscle muscle report 7; }
rep_ccweb() { stand_in rep-ccweb ccweb report 7; }

# run REPORT BENCHMARK STAND_IN [OPTION...]. Much of the footage may not be shown, so reports have no frames.
run() {
    out=reports/$1 benchmark=$2 root=$WORK/$3
    shift 3
    msvsm-eval "$benchmark" "$root" "$@" --no-frames --out "$out" --cache "$CACHE"
}

report_muscle() {
    rep_muscle
    run muscle muscle rep-muscle --config paper --config paper-visual --config paper-audio
}

report_ccweb() {
    rep_ccweb
    run ccweb ccweb rep-ccweb --config paper --config paper-visual --config paper-audio
}

report_align() {
    rep_ccweb
    run align ccweb rep-ccweb --within-topic \
        --config align --config hirach --config sig-ch --config brute-force --config mwbg
}

report_align_pairs() {
    stand_in all-pairs ccweb all 7 --groups "$footage/pairs/pairs.csv"
    run align-pairs ccweb all-pairs --config align --config sig-ch
}

report_default() {
    rep_ccweb
    stand_in new-muscle muscle report 8
    run default-muscle muscle new-muscle --config paper --config default
    run default-ccweb ccweb rep-ccweb --config paper --config default
}

# Both exams of one seed have the same references, so their queries can share a folder.
report_ladder() {
    exams=$WORK/exams
    if [ ! -e "$exams/truth.csv" ]; then
        mkdir -p "$exams/queries"
        for kind in standard hard; do
            [ -e "$WORK/$kind-2" ] || python3 "$footage/../exam/make_exam.py" "$WORK/$kind-2" --seed 2 \
                --footage "$footage" $([ $kind = standard ] || echo --hard)
            for query in "$WORK/$kind-2"/queries/*; do cp "$query" "$exams/queries/$kind-${query##*/}"; done
        done
        cp -R "$WORK/hard-2/refs" "$exams"
        sed '1!s/^/standard-/' "$WORK/standard-2/truth.csv" >"$exams/truth.csv"
        sed '1d;s/^/hard-/' "$WORK/hard-2/truth.csv" >>"$exams/truth.csv"
    fi
    run ladder custom exams --config paper $(printf -- '--config %s ' reports/ladder/configs/*.toml) --config default
}

report_matchers() {
    stand_in cal-muscle muscle calibration 101
    for config in reports/matchers/configs/*.toml; do
        case $config in *+lines.toml) set -- --tune least_votes --tune sure_votes ;; *) set -- ;; esac
        msvsm-eval calibrate --config "$config" "$@" --muscle "$WORK/cal-muscle" --passes 2 \
            --out "$WORK/tuned" --cache "$CACHE"
    done
    rep_muscle
    run matchers muscle rep-muscle $(printf -- '--config %s ' "$WORK"/tuned/*.toml)
}

report_calibration() {
    stand_in cal-muscle muscle calibration 101
    stand_in cal-ccweb ccweb calibration 101
    stand_in cal-pairs ccweb calibration 101 --groups "$footage/pairs/pairs.csv"
    [ -e "$WORK/gen-muscle/ST1GroundTruth.txt" ] || msvsm-eval make muscle "$WORK/gen-muscle" --seed 101
    calibrate() { msvsm-eval calibrate "$@" --out reports/calibration --cache "$CACHE"; }
    set -- --muscle "$WORK/cal-muscle" --muscle "$WORK/gen-muscle"
    calibrate --config paper-visual "$@" --ccweb "$WORK/cal-ccweb"
    calibrate --config paper-audio "$@"
    set -- --ccweb "$WORK/cal-ccweb" --ccweb "$WORK/cal-pairs"
    calibrate --config sig-ch "$@"
    calibrate --config align "$@" --within-topic
    calibrate --config hirach "$@" --within-topic --tune near_duplicate --tune threshold --tune floor
}

# These are no reports, and so not made by default. Each writes into $WORK a model that ships with msvsm.
projection() {
    mkdir -p "$WORK"
    grep -E '^clips/.*,(CC-BY-|CC0-|public domain)' "$footage/manifest.csv" | cut -d, -f1 | sed "s|^|$footage/|" |
        tr '\n' '\0' | xargs -0 msvsm-eval train-projection --out "$WORK/projection.npz"
}

vocabulary() {
    set --
    for clip in bbb-meadow bbb-opening car-park-overhead circuit-board horse-in-desert marker-on-stand \
        ornament-crystal ornament-elf ornament-frog parking-lot-pan people-one-by-one qr-codes-on-packets \
        sintel-trailer street-intersection tears-of-steel-battle tears-of-steel-bridge; do
        set -- "$@" "$footage/clips/$clip.mp4"
    done
    mkdir -p "$WORK"
    msvsm-eval train-vocabulary "$@" --generated 15 --seed 7 --out "$WORK/vocabulary.npz"
}

# A series is the clips of one scene, or one of these families of ../wild. Any further ones are given as arguments.
verifier() {
    python3 - "$footage" "$WORK/series" <<'END'
import csv, sys
from pathlib import Path
footage, out = map(Path, sys.argv[1:])
families = """drills car-racing napari marimo p5js london-traffic-cams face-closeups airport-apron basketball-court
manim-lessons""".split()
for folder in footage, footage.with_name("wild"):
    for row in csv.DictReader((folder / "manifest.csv").open(encoding="utf-8")):
        path, is_clip = folder / row["path"], row["path"].startswith("clips/")
        if is_clip or (row.get("family") in families and not row["group"]):
            link = out / (f"clips-{row['scene'] or path.stem}" if is_clip else f"wild-{row['family']}") / path.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.exists() or link.symlink_to(path)
END
    msvsm-eval train-verifier "$WORK"/series/* "$@" --work "$WORK/verifier" --out "$WORK/decision.npz"
}
case "${1:-}" in vocabulary | projection | verifier) "$@"; exit ;; esac

reports=$(sed -n 's/^report_\(.*\)() {$/\1/p' reports/remake.sh | tr _ -)
for name in ${*:-$reports}; do
    echo "$reports" | grep -Fqx -- "$name" || { echo "No report is named $name. There are:" $reports >&2; exit 2; }
    "report_$(echo "$name" | tr - _)"
done
