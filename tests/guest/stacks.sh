#!/bin/bash
# Runs in the ARM guests, beside cross-built programs, for tests/cli/test_guest_stacks.py.
set -eu
programs=${PWD/\/stacks-/\/programs-}

# On a busy host the emulated collector is slow, so it gets few samples and no files to wait for.
rate=150
[[ $programs != *arm64 ]] || rate=400
cat "$programs"/* /usr/lib/*/{libc.so.6,ld-linux*} >/dev/null

record_once() {
    local name=$1
    shift
    operf -g -e cpu-clock -F "$rate" -d /tmp/data "$@" >/dev/null
    rm -rf "/tmp/data/samples/$name"
    mv /tmp/data/samples/current "/tmp/data/samples/$name"
}

# A collector that the host starves gives up stacks, as it should. Then there is nothing to check.
was_starved() {
    local line received=0 given_up=0
    while read -r line; do
        case $line in
        'Samples received:'*) received=${line##* } ;;
        'Samples lost by'* | 'not walked'*) given_up=$((given_up + ${line##* })) ;;
        esac
    done < <(opreport --stats --session-dir=/tmp/data "session:$1" 2>/dev/null)
    ((given_up * 10 > received))
}

record() {
    for _ in 1 2 3; do
        record_once "$@"
        was_starved "$1" || break
    done
}

# record_script NAME SHAPES COMMAND...: the script waits, is recorded waiting, and then goes on.
record_script() {
    local name=$1 shapes target
    read -ra shapes <<<"$2"
    shift 2
    mkfifo /tmp/input /tmp/output
    "$@" 0.3 pause "${shapes[@]}" </tmp/input >/tmp/output &
    target=$!
    exec 8>/tmp/input 9</tmp/output
    read -r -u 9
    record_once "$name" --wall --pid="$target" --window=200ms 8>&- 2>/tmp/said &
    until grep -qs started /tmp/said; do sleep 0.2; done
    sleep 1
    exec 8>&- 9<&-
    wait "$target" $!
    rm /tmp/input /tmp/output /tmp/said
}

record_on_arm64() {
    for compiler in gcc clang; do
        record "$compiler-clock" "$programs/shapes-$compiler" clock
        record "$compiler-inlined" "$programs/inlined-$compiler"
    done
    for shape in qsort signal; do
        record "32-$shape" "$programs/shapes-32" "$shape"
    done
    record untouched sh -c "for _ in 1 2 3 4 5; do $programs/shapes-gcc untouched; done"

    mkdir /dev/pts && mount -t devpts none /dev/pts
    record reasons --wall "$programs/waits" reasons 3
    record holder --wall "$programs/waits" holder 2
    "$programs/waits" deadlock &
    local deadlocked=$!
    sleep 2
    record deadlock --wall --pid=$deadlocked --duration=2s
    kill $deadlocked

    record_script python "method generator thread through_c" python3 -S "$programs/shapes.py"
    record_script ruby "fiber thread through_c" ruby --disable-gems "$programs/shapes.rb"
    record_script php "generator fiber through_c" php8.2 -n "$programs/shapes.php"
}

for compiler in gcc clang; do
    for shape in qsort signal noreturn recursion thread dlopen odd-frame system-call; do
        record "$compiler-$shape" "$programs/shapes-$compiler" "$shape" "$programs/libcall_back.so"
    done
done
for shape in main goroutine; do
    record "go-$shape" "$programs/go-chains" "$shape"
done
[[ $programs != *arm64 ]] || record_on_arm64
cp -r /tmp/data .
