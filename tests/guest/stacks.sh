#!/bin/bash
# Runs in the ARM guests, beside cross-built programs, for tests/cli/test_guest_stacks.py.
set -eu
programs=${PWD/\/stacks-/\/programs-}

# On a busy host the emulated collector is slow, so it gets few samples and no files to wait for.
rate=150
[[ $programs != *arm64 ]] || rate=500
cat "$programs"/* /usr/lib/*/{libc.so.6,ld-linux*} >/dev/null

record() {
    local name=$1
    shift
    operf -g -e cpu-clock -F "$rate" -d /tmp/data "$@" >/dev/null
    mv /tmp/data/samples/current "/tmp/data/samples/$name"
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
    sleep 2
    record deadlock --wall --pid=$! --duration=2s
    kill $!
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
