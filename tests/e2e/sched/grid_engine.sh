#!/usr/bin/env bash
# Starts Debian's Grid Engine in namespaces of its own, and runs job.sh on it as an array of two.
# Usage, as root: unshare --net --pid --mount --uts --fork --mount-proc grid_engine.sh
set -eu
ip link set lo up
hostname sgehost
echo '127.0.0.1 sgehost localhost' >hosts
mount --bind hosts /etc/hosts
for folder in /var/spool/gridengine /var/lib/gridengine/default/common; do
  copy=$(mktemp -d) && cp -a "$folder/." "$copy" && mount --bind "$copy" "$folder"
done
mount -t tmpfs -o mode=1777 none /run
mkdir -m 777 /run/gridengine
echo sgehost >/var/lib/gridengine/default/common/act_qmaster
export SGE_ROOT=/var/lib/gridengine SGE_CELL=default

/usr/sbin/sge_qmaster
for _ in {1..30}; do qconf -sh >/dev/null 2>&1 && break; sleep 1; done
qconf -as sgehost
qconf -ssconf | sed 's/^schedule_interval.*/schedule_interval 0:0:1/' >scheduler.conf
qconf -Msconf scheduler.conf
qconf -sq | sed 's/^qname.*/qname gpu/; s/^hostlist.*/hostlist sgehost/; s/^pe_list.*/pe_list NONE/
  s/^slots.*/slots 2/; s/^load_thresholds.*/load_thresholds NONE/' >queue.conf
qconf -Aq queue.conf
/usr/sbin/sge_execd
setpriv --reuid=65534 --regid=65534 --clear-groups qsub -sync y -cwd -S /bin/sh -t 1-2 -l h_rt=600 job.sh
