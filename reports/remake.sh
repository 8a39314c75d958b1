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

reports=$(sed -n 's/^report_\(.*\)() {$/\1/p' reports/remake.sh | tr _ -)
for name in ${*:-$reports}; do
    echo "$reports" | grep -Fqx -- "$name" || { echo "No report is named $name. There are:" $reports >&2; exit 2; }
    "report_$(echo "$name" | tr - _)"
done
