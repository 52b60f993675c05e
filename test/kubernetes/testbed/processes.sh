# shellcheck shell=bash
# Starting, finding and ending the daemons of the bed.

die() { echo "testbed: $*" >&2; exit 1; }
say() { echo "testbed: [${SECONDS}s] $*" >&2; }

# wait_for SECONDS WHAT CMD...
wait_for() {
  local end=$((SECONDS + $1)) what=$2; shift 2
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < end)) || die "timed out waiting for $what; see $LOG"
    sleep 0.2
  done
}

# spawn NAME CMD...: a detached daemon that logs to $LOG/NAME.log
spawn() { local name=$1; shift; setsid "$@" </dev/null >>"$LOG/$name.log" 2>&1 & }

# A pid file holds a pid and its start time, so that a reused pid is never signalled.
started_at() { sed 's/.*) //' "/proc/$1/stat" 2>/dev/null | awk '$1 != "Z" {print $20}'; }
save_pid() { echo "$2 $(started_at "$2")" >"$STATE/$1.pid"; }
pid_of() {
  local pid at
  [[ -f $STATE/$1.pid ]] && read -r pid at <"$STATE/$1.pid" &&
    [[ -n $at && $(started_at "$pid") == "$at" ]] && echo "$pid"
}
gone() { ! pid_of "$1"; }

# Killing process 1 of a PID namespace ends all its processes, and with them its mounts.
stop() {
  local pid
  pid=$(pid_of "$1") || return 0
  kill -KILL "$pid"
  wait_for 30 "$1 to stop" gone "$1"
}
