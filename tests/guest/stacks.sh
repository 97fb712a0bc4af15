#!/bin/bash
# Runs in the arm64 guest, among cross-built programs, for tests/cli/test_guest.py.
set -eu

record() {
    local name=$1
    shift
    operf -g -e cpu-clock -F 500 -d /tmp/data "$@" >/dev/null
    mv /tmp/data/samples/current "/tmp/data/samples/$name"
}

for compiler in gcc clang; do
    for shape in qsort signal noreturn recursion thread dlopen odd-frame system-call clock; do
        record "$compiler-$shape" "../arm64/shapes-$compiler" "$shape" ../arm64/libcall_back.so
    done
    record "$compiler-inlined" "../arm64/inlined-$compiler"
done

mkdir /dev/pts && mount -t devpts none /dev/pts
record reasons --wall ../arm64/waits reasons 3
record holder --wall ../arm64/waits holder 2
../arm64/waits deadlock &
sleep 2
record deadlock --wall --pid=$! --duration=2s
kill $!
cp -r /tmp/data .
