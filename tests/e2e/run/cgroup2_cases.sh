#!/usr/bin/env bash
# Runs in tests/cgroup2-guest. Each case leaves NAME.jsonl in /share, from a cgroup of its own.
jobmeter=$1
cd /share || exit 1
groups=/sys/fs/cgroup/guest

# in_group NAME LIMIT_FILE LIMIT SCRIPT
in_group() {
    mkdir -p "$groups/$1"
    echo "$3" >"$groups/$1/$2"
    J="$jobmeter run -q -i 0.2 -o $1.jsonl --" bash -c "echo 0 >$groups/$1/cgroup.procs; $4"
}
export GROW='my @held; while (1) { push @held, "x" x 4e6; select undef, undef, undef, 0.1 }'
# A shell whose second stage is slow to take its pipe, and closes it long before it exits.
# shellcheck disable=SC2016
export SLOW_STAGE='pipe my $from, my $to;
    fork or do { open STDOUT, ">&", $to; exec @ARGV };
    my $stage = fork or do { sleep 1; open STDIN, "<&", $from;
                             exec "perl", "-e", "sleep 1; close STDIN; sleep 100" };
    wait; kill "TERM", $stage; wait'
# hold MIB gives a process that much anonymous memory.
# shellcheck disable=SC2016
HOLD='sub hold { vec($held, ($_[0] << 20) - 1, 8) = 1 }'
# A job of 64 MiB, which its workers share, so that their summed RSS is far above the cgroup's.
# Given a file, they stay until it exists.
export FORKS="$HOLD; hold 64;
    for (1 .. 4) { fork or do { sleep 1 while grep { !-e } @ARGV; sleep 2; exit } } 1 while wait > 0"
export LARGE_LAUNCHER="$HOLD; hold 200; system @ARGV"
export LARGE_STAGE="$HOLD; sleep 1; hold 200; open GROWN, q(>grown); <STDIN>"

# Read here, the programs are cached at this cgroup's cost. Otherwise a case at its limit can evict
# and reread them for minutes, instead of being killed.
ldd "$jobmeter" /usr/bin/perl | grep -o '/[^ :]*' | xargs cat >/dev/null

# shellcheck disable=SC2016
{
    in_group tmpfs memory.max 600M '$J sh -c "head -c 200M /dev/zero >/dev/shm/staged; sleep 1"'
    rm /dev/shm/staged
    in_group launcher memory.max 600M 'perl -e "$LARGE_LAUNCHER" $J perl -e "$FORKS"'
    in_group stage memory.max 600M '$J perl -e "$FORKS" grown | perl -e "$LARGE_STAGE"'
    in_group launcher_and_tmpfs memory.max 340M \
        'perl -e "$LARGE_LAUNCHER" $J sh -c "head -c 110M /dev/zero >/dev/shm/staged; sleep 1"'
    rm /dev/shm/staged
    in_group high memory.high 300M '$J sleep 1'
    in_group piped memory.max 100M '$J perl -e "$GROW" | tee /dev/null | cat'
    in_group slow_stage memory.max 100M 'perl -e "$SLOW_STAGE" $J perl -e "$GROW"'
    mkdir $groups/whole && echo 1 >$groups/whole/memory.oom.group
    in_group whole memory.max 100M '$J perl -e "$GROW"'

    mkdir $groups/removed
    in_group removed memory.max 100M 'sleep 3; exec perl -e "$GROW"' &
    job=$!
    "$jobmeter" record --cgroup $groups/removed -i 60 -o removed.jsonl &
    wait $job
    rmdir $groups/removed
    kill $! && wait
}
"$jobmeter" report whole.jsonl >whole.txt
"$jobmeter" report --json whole.jsonl >whole.json
