#!/bin/bash
# Runs in the x86-64 guest: the installed units under a real systemd, for tests/cli/test_guest.py.
set -eu

units=/etc/systemd/system
mkdir -p $units /etc/opscope /run /var/lib /var/tmp
mount -t cgroup2 none /sys/fs/cgroup
ip link set lo up
echo OPSCOPE_FLEET_URL=http://127.0.0.1:8123 >/etc/opscope/fleet

# The tools move out of /tmp, which a unit may not see.
prefix=$(realpath "$(dirname "$(command -v oprofiled)")/..")
cp -r "$prefix" /opt
for name in oprofiled opfleet; do
    sed "s|$prefix|/opt|; /^Wants=/d
         s|^\[Unit\]|&\nDefaultDependencies=no|
         s|^\[Service\]|&\nStandardError=append:/run/$name.txt|" \
        "$prefix/lib/systemd/system/$name.service" >$units/$name.service
done

cat >/work.sh <<END
set -x
PATH=$PATH
for try in \$(seq 100); do opcontrol --status | grep -q running && break; sleep 0.5; done
cp $(command -v split) /tmp/deleted
su user -c '/tmp/deleted 2' &
sleep 0.5
rm /tmp/deleted
wait
opcontrol --status >status.txt
systemctl start opfleet
for try in \$(seq 100); do grep -q 'trying again' /run/opfleet.txt && break; sleep 0.5; done
systemctl stop opfleet oprofiled
cp /run/*.txt .
cp -r /var/lib/oprofile data
END
cat >$units/work.service <<END
[Unit]
DefaultDependencies=no
Wants=oprofiled.service
SuccessAction=exit-force
FailureAction=exit-force
[Service]
WorkingDirectory=$PWD
StandardError=file:$PWD/work.txt
ExecStart=/bin/bash /work.sh
END
env container=test unshare -p -f -m --mount-proc /lib/systemd/systemd --unit=work.service
