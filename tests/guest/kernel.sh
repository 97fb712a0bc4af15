#!/bin/bash
# Runs in the x86-64 guest, and leaves its sessions for tests/cli/test_guest.py.
set -eu

finish() {
    opcontrol --shutdown
    mv /var/lib/oprofile "$1"
}

su user -c "$(command -v operf) -d /tmp/refused true" 2>paranoid.txt || true

overhear operf -d /tmp/overheard true >overheard.txt

# The second module may well get the first one's addresses.
modprobe algif_hash
opcontrol --start
for module in wp512 rmd160; do
    modprobe "$module"
    kernel_hash "$module" 1
    rmmod "$module"
done
finish modules
opreport -l -w 'lib-image:vmlinux,*.ko' --session-dir=modules >modules.txt

# The zeros must not be kept as this kernel's symbols.
echo 2 >/proc/sys/kernel/kptr_restrict
operf -d /tmp/restricted dd if=/dev/zero of=/dev/null bs=1 count=20000
cp -r /tmp/restricted hidden
echo 0 >/proc/sys/kernel/kptr_restrict
operf -d /tmp/restricted dd if=/dev/zero of=/dev/null bs=1 count=20000
cp -r /tmp/restricted unhidden

# Debian's kernel wants CAP_SYS_ADMIN at its perf_event_paranoid of 3, and not below that.
for level in 2 3; do
    echo "$level" >/proc/sys/kernel/perf_event_paranoid
    opcontrol --start
    grep CapPrm "/proc/$(cat /var/lib/oprofile/lock)/status" >"capabilities-$level.txt"
    opcontrol --shutdown
done
opcontrol --reset

# The clock is set a month ahead and back again, under a daemon that keeps a day.
for name in before ahead back; do ln -s "$(command -v split)" "/tmp/$name"; done
now=$(date +%s)
opcontrol --start --keep=1d
/tmp/before 0.5
date -s "@$((now + 30 * 86400))"
sleep 1
/tmp/ahead 0.5
date -s "@$((now + 600))"
sleep 1
/tmp/back 0.5
finish stepped
echo "$now" >stepped.txt

plug() { echo "$1" >/sys/devices/system/cpu/cpu1/online; }
work_on_cpu1() {
    sleep 4
    taskset 2 "$(command -v split)" 1
    opcontrol --save="$1"
}
plug 0
opcontrol --start --separate=cpu
plug 1
work_on_cpu1 came-online
plug 0
plug 1
work_on_cpu1 came-back
finish hotplug
