#!/usr/bin/env bash
# A Kubernetes test bed on one Debian 12 machine, which needs no container engine and no image
# registry. Needs root, apt, micromamba, iproute2, util-linux, procps, openssl and g++.
#
#   npm run testbed -- COMMAND
#
#   up                   install what is missing, start an empty cluster, build and load the image
#   run CMD...           run CMD in the bed's network (kubectl, helm, kcat, node 24)
#   down                 stop everything; tools, images and logs stay
#   with CMD...          up, run CMD, down
#   install              only fetch the programs
#   image                build the Dockerfile again and load it as localhost/tidemark:dev
#   buildah ARGS...      run buildah on the bed's own image store
#   podman ARGS...       run podman, which sees that store's images
#   podman-service       serve Docker's API at /run/podman.sock in the bed
#   load IMAGE           copy localhost/IMAGE from that store to every node
#   node-run N CMD...    run CMD on node N (ctr, nft, ip)
#   node-stop N          cut node N off, then kill it and its Pods; its disk stays
#   node-start N         start it again
#   api-freeze           suspend the API server's process
#   api-thaw             let it go on
#
#   TESTBED_DIR          state folder (.cache/testbed)
#   TESTBED_NODES        number of nodes, 1 to 9, one zone each (3)
#
# Layout. The bed is a set of user, PID, mount and network namespaces with no link to
# the host's network. It holds etcd, the control plane, CoreDNS and a bridge. Each node
# is a nested set of namespaces with containerd, kubelet and kube-proxy.
#
#   10.200.0.1   API server, DNS        10.244.N.0/24  Pods of node N
#   10.200.0.1N  node N                 10.96.0.0/16   Services
#
# Cgroups and the non-network sysctls are read-only inside. So resource limits are not
# enforced, nothing is OOM-killed and per-container usage figures mean nothing. The bed
# is for trusted test code: root inside it is root on the host's files.
set -euo pipefail

SELF=$(readlink -f "$0")
PROJECT=$(readlink -f "$(dirname "$SELF")/../../..")
DIR=$(readlink -m "${TESTBED_DIR:-$PROJECT/.cache/testbed}")
NODES=${TESTBED_NODES:-3}
TOOLS=$DIR/tools DEB=$DIR/tools/deb STATE=$DIR/cluster LOG=$DIR/log
PKI=$STATE/pki HUB=10.200.0.1
VOLUMES_PER_NODE=32
BED_PATH=$TOOLS/bin:$TOOLS/conda/bin:$DEB/usr/bin:$DEB/usr/sbin:/usr/sbin:/usr/bin:/sbin:/bin

for part in processes install namespaces control-plane nodes images project-image podman; do
  source "$(dirname "$SELF")/$part.sh"
done

nodes_ready() { (($(kubectl get nodes --no-headers | grep -cw Ready) == NODES)); }

_up() {
  local n
  _control_plane
  base_images
  for n in $(seq "$NODES"); do _node_start "$n"; done
  _load busybox:bed
  volumes | kubectl create -f - >/dev/null
  wait_for 90 "the nodes" nodes_ready
  wait_for 60 "the default service account" kubectl get serviceaccount default
}

own_user_namespace() { [[ $(readlink "/proc/$1/ns/user") != "$(readlink /proc/self/ns/user)" ]]; }

cmd_up() {
  [[ $NODES == [1-9] ]] || die "TESTBED_NODES must be 1 to 9"
  gone bed >/dev/null || die "already up"
  cmd_install
  install_example_packages
  rm -rf "$STATE" "$LOG"; mkdir -p "$STATE" "$LOG"
  printf 'nameserver %s\nsearch default.svc.cluster.local svc.cluster.local cluster.local\n' $HUB >"$STATE/resolv.conf"

  spawn bed env -i PATH="$BED_PATH" TESTBED_DIR="$DIR" \
    unshare --mount --propagation private bash "$SELF" _outer
  local outer=$!
  trap 'kill -KILL $(pgrep -P '$outer') '$outer' 2>/dev/null' EXIT
  wait_for 10 "the user namespace" own_user_namespace $outer
  # A partial identity map: Pods can use any 16-bit user id, and kubelet sees that it is
  # in a user namespace, which makes it accept read-only sysctls.
  echo "0 0 65536" >/proc/$outer/uid_map
  echo "0 0 65536" >/proc/$outer/gid_map
  wait_for 10 "the bed's namespaces" test -e "$STATE/bed/ready"
  save_pid bed "$(pgrep -P $outer)"

  internal _up
  cmd_image
  trap - EXIT
  say "up with $NODES node(s)"
}

cmd_down() { stop bed; rm -rf "$STATE"; say down; }

# The bed's logs outlive it, for a look after a failure.
cmd_with() {
  cmd_up
  trap cmd_down EXIT
  in_bed "$@"
}

case $DIR/ in // | /run/* | /var/lib/* | /var/log/*) die "TESTBED_DIR cannot be / or under /run, /var/lib or /var/log" ;; esac
action=${1:-}; shift || true
case $action in
  install | up | down | image) "cmd_$action" ;;
  run) in_bed "${@:?give a command}" ;;
  with) cmd_with "${@:?give a command}" ;;
  buildah | podman | load | node-run | node-stop | node-start) internal "_${action/-/_}" "${@:?missing argument}" ;;
  api-freeze | api-thaw | podman-service) internal "_${action/-/_}" ;;
  # Steps that this script starts itself inside the namespaces.
  _outer | _init | _up | _buildah | _load | _image | _node_* | _api_* | _podman*) "$action" "$@" ;;
  *) sed -n '2,24s/^# \?//p' "$SELF" >&2; exit 2 ;;
esac
