#!/bin/bash
# Runs in the ARM guests, on their real PMU drivers, for tests/cli/test_guest_pmu.py.
set -eu
split=../split-$(uname -m)

# A second CPU shares the emulator's clock, and would blur the split. The 32-bit guest has none.
plug() { [[ ! -e /sys/devices/system/cpu/cpu1 ]] || echo "$1" >/sys/devices/system/cpu/cpu1/online; }
plug 0

ophelp --get-cpu-type >cpu.txt
ophelp >events.txt
if [[ $(uname -m) == aarch64 ]]; then
    libpfm-check arm/armv8-ca53 arm/armv8-ca57
else
    libpfm-check arm/armv7-ca7 arm/armv7-ca9 arm/armv7-ca15 arm/armv7-krait
    LIBPFM_FORCE_PMU=arm_ac7 libpfm-check arm/armv7-ca5
fi >libpfm.txt

opcontrol --quick
opcontrol --start
"$split" 1
opcontrol --stop
opreport -l -w "$split" >quick.txt
opcontrol --shutdown
cp -r /var/lib/oprofile quick

# The emulator counts little but cycles, so those are asked for twelve times over. The second
# CPU has events too, but is kept idle: its turns would delay the first one's interrupts.
plug 1
taskset -p 1 $$ >/dev/null
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
events=$(printf 'r11:%d,' {1000001..1000012})
operf -d /tmp/shared -e "$events" "$split" 1 2>shared.txt
cp -r /tmp/shared shared
ocount --format=json -e "$(printf 'r11,%.0s' {1..12})task-clock" "$split" 0.3 >shared.json
echo 25 >/proc/sys/kernel/perf_cpu_time_max_percent
plug 0
ocount -e CPU_CYCLES,INSTRUCTIONS_RETIRED "$split" 0.1 >ipc.txt
su user -c "$(command -v ophelp) --search CPU_CYCLES" >forbidden.txt

cp "$split" /tmp/gone
operf -g -d /tmp/archived /tmp/gone 0.3
oparchive --session-dir=/tmp/archived -o /tmp/archive
opreport -l -n --session-dir=/tmp/archived >archived.txt
cp -a /tmp/archive .

operf -d /tmp/precise -e cycles:pp "$split" 0.3 2>precise.txt
cp -r /tmp/precise precise

echo 1000 >/proc/sys/kernel/perf_event_max_sample_rate
operf -d /tmp/fast -e cycles:100000 "$split" 0.3 2>throttled.txt
count=$(sed -n 's/.*a count of \([0-9]*\) would avoid.*/\1/p' throttled.txt)
operf -d /tmp/fast -e "cycles:$count" "$split" 0.3 2>advised.txt
