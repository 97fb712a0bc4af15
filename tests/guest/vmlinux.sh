#!/bin/bash
# Runs in the x86-64 guest, with the kernel's debug package unpacked in ../debug.
set -eu

record() {
    opcontrol --init
    opcontrol --setup --event=CPU_CLK_UNHALTED:100000:0:1:1 --vmlinux "$1"
    opcontrol --reset
    opcontrol --start
    modprobe -a algif_hash wp512
    kernel_hash wp512 2
    opcontrol --stop
    opcontrol --dump
    opcontrol --shutdown
    mv /var/lib/oprofile "$2"
}

vmlinux=../debug/usr/lib/debug/boot/vmlinux-$(uname -r)
record "$vmlinux" right

# Another kernel's: the same file with a build-id that differs in one byte.
head -c 40M "$vmlinux" >vmlinux-other
id_at=$(LC_ALL=C /busybox/busybox strings -t d -n 3 vmlinux-other | grep -m1 ' GNU$')
printf '\125\125' | dd of=vmlinux-other bs=1 seek=$((${id_at% GNU} + 4)) conv=notrunc
record vmlinux-other wrong
