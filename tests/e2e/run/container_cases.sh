#!/usr/bin/env bash
# Runs in tests/cgroup2-guest, with Debian's Docker and Podman. Each case leaves NAME.jsonl in /share.
jobmeter=$1
cd /share || exit 1
mkdir -p /run/root/bin /var/lib/docker /var/lib/containers
mount -t tmpfs none /var/lib/docker
mount -t tmpfs none /var/lib/containers
cp /bin/busybox /run/root/bin/
for name in sh sleep timeout; do ln -s busybox /run/root/bin/$name; done

dockerd --storage-driver vfs --bridge none --iptables=false --exec-opt native.cgroupdriver=cgroupfs \
    >dockerd.log 2>&1 &
for _ in {1..120}; do docker info >/dev/null 2>&1 && break; sleep 1; done
tar -C /run/root -c . | docker import - tiny >/dev/null

# It computes for three seconds, and then grows until it is killed.
# shellcheck disable=SC2016
work='timeout 3 sh -c "while :; do :; done"; x=0123456789; while :; do x=$x$x; sleep 0.1; done'
limited=(--rm --network none --memory 100m --memory-swap 100m)
measure() {
    "$jobmeter" run -i 0.2 -o "$1.jsonl" -- "${@:2}" >"$1.out" 2>"$1.txt"
}

measure detached docker run -d --network none tiny sh -c 'while :; do sleep 1; done'
"$jobmeter" record --container "$(head -c 12 detached.out)" -d 2 -o watched.jsonl
measure docker docker run "${limited[@]}" tiny sh -c "$work"
measure podman podman --storage-driver vfs --runtime crun --cgroup-manager cgroupfs --events-backend none \
    run "${limited[@]}" --ulimit nofile=1024:1024 --ulimit nproc=512:512 --rootfs /run/root sh -c "$work"

mkdir /sys/fs/cgroup/guest/outer && echo 100M >/sys/fs/cgroup/guest/outer/memory.max
(
    echo 0 >/sys/fs/cgroup/guest/outer/cgroup.procs
    exec "$jobmeter" run -i 0.2 -o bubblewrap.jsonl -- bwrap --unshare-pid --bind /run/root / /bin/sh -c "$work"
) 2>bubblewrap.txt
exit 0
