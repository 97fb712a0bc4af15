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

record "../debug/usr/lib/debug/boot/vmlinux-$(uname -r)" right
record ../debug/vmlinux-other wrong
