#!/bin/sh
# Remakes the results in this folder. Run it in the environment that has msvsm-eval.
#
#     reports/remake.sh [--footage DIR] [REPORT...]
#
# With no REPORT, it remakes them all but `calibration`, which chooses the presets' values and must be named.
# DIR holds clips/ and manifest.csv; it is ../shared/footage by default. A report that needs more than that is
# skipped, with a message, if it is absent. `comparison` needs the extra `transformers`.
# Stand-ins and whole reports are kept in $WORK, and features in $CACHE. Delete both after changing the code that makes
# them. $JOBS is the number of worker processes.
set -eu

project=$(cd "$(dirname "$0")/.." && pwd)
footage=$(dirname "$project")/shared/footage
if [ "${1:-}" = --footage ]; then
    footage=$(cd "$2" && pwd)
    shift 2
fi
cd "$project"
WORK=${WORK:-results/stand-ins}
CACHE=${CACHE:-results/features}
JOBS=${JOBS:-$(getconf _NPROCESSORS_ONLN)}
wild=$footage/../wild

# Exit code 3 means that the work is done, but that some videos could not be read. They are named.
harness() { msvsm-eval "$@" --jobs "$JOBS" || [ $? = 3 ]; }

# has PATH: whether the present report's material is there.
has() { [ -e "$1" ] || { echo "Skipping $name, which needs $1" >&2; false; }; }

# stand_in NAME BENCHMARK SEED [OPTION...]
stand_in() {
    folder=$WORK/$1 layout=$2 seed=$3
    shift 3
    [ -e "$folder/.made" ] || { harness make "$layout" "$folder" --seed "$seed" "$@" && touch "$folder/.made"; }
}

# Reports share no scene and no seed with calibration.
small() { stand_in "$1" "$1" 21 --footage "$footage/clips" --part report --size small; }
among_distractors() { stand_in far-muscle muscle 31 --footage "$footage/clips" --part report --distractors "$wild/videos"; }

# run REPORT COMMAND [ARGUMENT...]
run() {
    out=$WORK/reports/$1
    shift
    harness "$@" --out "$out" --cache "$CACHE"
}

# publish REPORT [FILE...]: only what a reader opens, which is its pages, their figures and the files that are named.
publish() {
    from=$WORK/reports/$1 to=reports/$1
    shift
    mkdir -p "$to"
    find "$to" -mindepth 1 -maxdepth 1 ! -name configs -exec rm -r {} +
    for file in "$@" $(cd "$from" && find . -name '*.html' -o -name '*.png' ! -name accuracy.png); do
        mkdir -p "$(dirname "$to/$file")"
        cp "$from/$file" "$to/$file"
    done
    find "$to" -name '*.png' -exec python3 -c 'import sys, PIL.Image
for name in sys.argv[1:]: PIL.Image.open(name).convert("RGB").quantize().save(name, optimize=True)' {} +
}

# Much of the footage may not be shown, hence --no-frames.
report_comparison() {
    set --
    for benchmark in muscle ccweb vcdb vcsl fivr vsc22; do
        small $benchmark
        run "$benchmark-baselines" $benchmark "$WORK/$benchmark" --no-frames --config paper --config align --config dinov2
        run "$benchmark-default" $benchmark "$WORK/$benchmark" --no-frames --config default
        set -- "$@" "$WORK/reports/$benchmark-baselines" "$WORK/reports/$benchmark-default"
    done
    msvsm-eval report "$@" --out "$WORK/reports/comparison" --note "The stand-ins are of the size small, with 6 to 30 \
minutes of video each, so intervals are wide. No threshold of paper or align was set on their scenes; default and dinov2 \
were tuned on exams that are cut from all of this footage."
    publish comparison tables/accuracy.md tables/cost.md $(cd "$WORK/reports/comparison" && ls */tables/accuracy.md)
}

report_robustness() {
    run robustness robustness --footage "$footage/clips" --part report --seed 21 --copies 5 --no-frames \
        --config paper --config default --note "default was tuned on exams that are cut from all of this footage."
    publish robustness tables/accuracy.md
}

# This stand-in is cut from openly licensed films, so that its frames can be shown.
report_align() {
    mkdir -p "$WORK/films"
    for clip in bbb-meadow bbb-opening caminandes-llama-drama elephants-dream-excerpt elephants-dream-opening \
        sintel-trailer tears-of-steel-battle tears-of-steel-bridge; do
        has "$footage/clips/$clip.mp4" || return 0
        cp -f "$footage/clips/$clip.mp4" "$WORK/films"
    done
    stand_in open ccweb 21 --footage "$WORK/films" --size small
    run align ccweb "$WORK/open" --within-topic \
        --config align --config hirach --config sig-ch --config brute-force --config mwbg \
        --note "Frames are from Big Buck Bunny, Caminandes: Llama Drama, Sintel and Tears of Steel (CC BY 3.0) and \
Elephants Dream (CC BY 2.5), by the Blender Foundation, cropped and edited. Calibration used some of these films."
    publish align tables/accuracy.md tables/key-frame-comparisons.md
}

# Both exams of one seed have the same references, so their queries can share a folder.
report_ladder() {
    has "$footage/../exam/make_exam.py" || return 0
    exams=$WORK/exams
    if [ ! -e "$exams/truth.csv" ]; then
        mkdir -p "$exams/queries"
        for kind in standard hard; do
            if [ ! -e "$WORK/$kind-2/truth.csv" ]; then
                rm -rf "$WORK/$kind-2"
                python3 "$footage/../exam/make_exam.py" "$WORK/$kind-2" --seed 2 --footage "$footage" \
                    $([ $kind = standard ] || echo --hard)
            fi
            for query in "$WORK/$kind-2"/queries/*; do cp "$query" "$exams/queries/$kind-${query##*/}"; done
        done
        cp -R "$WORK/hard-2/refs" "$exams"
        sed '1!s/^/standard-/' "$WORK/standard-2/truth.csv" >"$exams/truth.csv"
        sed '1d;s/^/hard-/' "$WORK/hard-2/truth.csv" >>"$exams/truth.csv"
    fi
    two_of_each_edit=$(awk -F, 'NR > 1 && !query[$1]++ && edit[$7]++ < 2 { print $1 }' "$exams/truth.csv" | paste -sd, -)
    run ladder custom "$exams" --queries "$two_of_each_edit" --no-frames \
        --config paper $(printf -- '--config %s ' reports/ladder/configs/*.toml) --config default \
        --note "This is a generated exam, and no benchmark: edited pieces of real footage, spliced into other footage. \
default was tuned on this exam and this footage, which flatters the later steps. Two queries of each edit were run."
    publish ladder tables/accuracy.md
}

report_matchers() {
    small muscle
    run matchers muscle "$WORK/muscle" --no-frames $(printf -- '--config %s ' reports/matchers/configs/*.toml) \
        --note "Each pair's thresholds were calibrated on other scenes, among minutes of references. Those of sift-bow \
were calibrated with all points weighted alike, which is not how it runs here."
    publish matchers tables/accuracy.md
}

report_distractors() {
    has "$wild/videos" || return 0
    among_distractors
    run distractors muscle "$WORK/far-muscle" --config paper --no-frames
    publish distractors tables/accuracy.md
}

report_scales() {
    has "$wild/videos" || return 0
    among_distractors
    python3 reports/measure_scales.py "$WORK/far-muscle" "$wild/videos" "$CACHE" "$WORK/reports/scales"
    publish scales scales.md
}

# The values that the papers leave out. Copy any that change into the presets; a test compares the two.
calibration() {
    set -- --footage "$footage/clips" --part calibration
    stand_in cal-muscle muscle 101 "$@"
    stand_in cal-muscle-2 muscle 102 "$@"
    stand_in cal-ccweb ccweb 101 "$@"
    stand_in cal-pairs ccweb 101 "$@" --groups "$footage/pairs/pairs.csv"
    stand_in gen-muscle muscle 101
    link_families
    set -- calibration calibrate --muscle "$WORK/cal-muscle"
    run "$@" --config paper-visual --muscle "$WORK/cal-muscle-2" --unrelated "$WORK/families" --passes 2
    run "$@" --config paper-audio --muscle "$WORK/gen-muscle"
    set -- calibration calibrate --ccweb "$WORK/cal-ccweb" --ccweb "$WORK/cal-pairs"
    run "$@" --config sig-ch
    run "$@" --config align --within-topic
    run "$@" --config hirach --within-topic --tune threshold --tune floor
    publish calibration $(cd "$WORK/reports/calibration" && ls -- *.json *.toml)
}

# A subfolder for each family of wild/. Videos that are copies of each other go with the family of the first.
link_families() {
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
repeating = "popcorn", "apollo-moonwalk", "koh-lipe", "river-sweep"  # they loop, or go back over the same view
for folder in footage, footage.with_name("wild"):
    for row in csv.DictReader((folder / "manifest.csv").open(encoding="utf-8")):
        path, is_clip = folder / row["path"], row["path"].startswith("clips/")
        if is_clip and (row["scene"] or path.stem) in repeating:
            continue
        if is_clip or (row.get("family") in families and not row["group"]):
            link = out / (f"clips-{row['scene'] or path.stem}" if is_clip else f"wild-{row['family']}") / path.name
            link.parent.mkdir(parents=True, exist_ok=True)
            link.exists() or link.symlink_to(path)
END
    msvsm-eval train-verifier "$WORK"/series/* "$@" --work "$WORK/verifier" --out "$WORK/decision.npz"
}
case "${1:-}" in calibration | vocabulary | projection | verifier) "$@"; exit ;; esac

reports=$(sed -n 's/^report_\(.*\)() {$/\1/p' reports/remake.sh | tr _ -)
for name in ${*:-$reports}; do
    echo "$reports" | grep -Fqx -- "$name" || { echo "No report is named $name. There are:" $reports >&2; exit 2; }
    "report_$(echo "$name" | tr - _)"
done
