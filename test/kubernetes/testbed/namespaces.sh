# shellcheck shell=bash
# The namespaces that keep the bed and its nodes apart from the host, and the ways into them.

own_user_namespace() { [[ $(readlink "/proc/$1/ns/user") != "$(readlink /proc/self/ns/user)" ]]; }

# They end with this script, unless the caller clears the trap on EXIT.
open_namespaces() {
  gone bed >/dev/null || die "already up"
  rm -rf "$STATE" "$LOG"; mkdir -p "$STATE" "$LOG"
  printf 'nameserver %s\nsearch default.svc.cluster.local svc.cluster.local cluster.local\n' $HUB >"$STATE/resolv.conf"

  spawn bed env -i PATH="$BED_PATH" TESTBED_DIR="$DIR" TESTBED_ID="$ID" \
    unshare --mount --propagation private bash "$SELF" _outer
  local outer=$!
  trap 'kill -KILL $(pgrep -P '$outer') '$outer' 2>/dev/null' EXIT
  disown $outer
  wait_for 10 "the user namespace" own_user_namespace $outer
  # A partial identity map: Pods can use any 16-bit user id, and kubelet sees that it is
  # in a user namespace, which makes it accept read-only sysctls.
  echo "0 0 65536" >/proc/$outer/uid_map
  echo "0 0 65536" >/proc/$outer/gid_map
  wait_for 10 "the bed's namespaces" test -e "$STATE/bed/ready"
  save_pid bed "$(pgrep -P $outer)"
}

in_bed() {
  local pid
  if [[ ${TESTBED_INSIDE:-} == "$BED" ]]; then "$@"; return; fi
  pid=$(pid_of bed) || die "the bed is not up"
  nsenter -t "$pid" -U -m -n -p -u -i --wdns="$PWD" \
    env PATH="$BED_PATH" TESTBED_DIR="$DIR" TESTBED_ID="$ID" TESTBED_INSIDE="$BED" \
    KUBECONFIG="$STATE/admin.kubeconfig" KUBECACHEDIR="$STATE/cache/kubectl" HELM_CACHE_HOME="$STATE/cache/helm" "$@"
}

# Daemons get a clean environment: the caller's proxy settings must not reach them.
# Most are Go programs, which use less CPU with one thread for their code and fewer collections.
internal() { in_bed env -i PATH="$BED_PATH" HOME="$STATE" GOMAXPROCS=1 GOGC=400 TESTBED_DIR="$DIR" TESTBED_ID="$ID" \
  TESTBED_NODES="$NODES" KUBECONFIG="$STATE/admin.kubeconfig" bash "$SELF" "$@"; }

# Runs in a new mount namespace. "bind" makes the remount apply to this namespace's view
# only, and the user namespace entered afterwards locks the read-only flag in place.
_outer() {
  local mnt
  # crun does not support a mix of cgroup v1 and v2, so the bed sees only the v1 part.
  if mountpoint -q /sys/fs/cgroup/unified; then umount /sys/fs/cgroup/unified; fi
  for mnt in $(findmnt -Rrno TARGET /sys/fs/cgroup); do mount -o remount,bind,ro "$mnt"; done
  exec unshare --user bash -c 'until grep -q . /proc/self/gid_map; do sleep 0.05; done
    exec unshare --mount --net --uts --ipc --pid --fork --mount-proc bash "$0" _init bed' "$SELF"
}

# Lets the unpacked Debian programs find their libraries. Only for a mount namespace of one's own.
mount_debian_libraries() {
  local lib; lib=/usr/lib/$(uname -m)-linux-gnu
  mount -t overlay -o "ro,lowerdir=$lib:$DEB$lib" overlay "$lib"
}

# Process 1 of the bed or of a node.
_init() {
  local name=$1
  mount --bind /proc/sys /proc/sys
  mount --bind /proc/sys/net /proc/sys/net
  mount -o remount,bind,ro /proc/sys
  # Private copies of the folders that the components write to by fixed name.
  mkdir -p "$STATE/$name"/{lib,log}
  mount --bind "$STATE/$name/lib" /var/lib
  mount --bind "$STATE/$name/log" /var/log
  mount -t tmpfs tmpfs /run
  mkdir -p "$(dirname "$(readlink -m /etc/resolv.conf)")"
  [[ -e /etc/resolv.conf ]] || touch "$(readlink -m /etc/resolv.conf)"
  mount --bind "$STATE/resolv.conf" /etc/resolv.conf
  if [[ $name == bed ]]; then mount_debian_libraries; fi
  mount --make-rshared /
  hostname "$name"
  ip link set lo up
  echo 1 >/proc/sys/net/ipv4/ip_forward
  touch "$STATE/$name/ready"
  exec "$DEB/usr/bin/catatonit" -P
}
