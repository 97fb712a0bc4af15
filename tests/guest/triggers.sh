#!/bin/bash
# Runs in the ARM guests, among cross-built programs, for tests/cli/test_guest_triggers.py.
set -u
programs=${PWD/\/triggers-/\/triggered-}
each_f=(--trigger-code-start=f --trigger-code-stop=f --trigger-code-repeat)

# record NAME ARGUMENTS: samples every page fault.
record() {
    local name=$1
    shift
    operf -V all -e page-faults:1:0:0:1 -d /tmp/data "$@" >"$name.txt" 2>&1
    echo "status $?" >>"$name.txt"
    mv /tmp/data/samples/current "/tmp/data/samples/$name"
}

if [[ -x $programs/known ]]; then
    ocount --verbose --trigger-code-start=main -eINSTRUCTIONS_RETIRED -- "$programs/known" \
        >from-main.txt
    ocount -b --trigger-code-start=main --trigger-code-stop=main -eINSTRUCTIONS_RETIRED:u \
        "$programs/known" >only-main.txt
fi
for linking in pie static; do
    for mode in recursion threaded-recursion jumps children; do
        record "$mode-$linking" "${each_f[@]}" "$programs/$linking" "$mode"
    done
done
record displaced --trigger-code-start=probe "$programs/displaced"
record outlast --duration=500ms "${each_f[@]}" "$programs/pie" outlast
cp -r /tmp/data .
