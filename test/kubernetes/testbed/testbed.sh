#!/usr/bin/env bash
# A Kubernetes test bed on one Debian 12 machine, which needs no container engine and no image
# registry. Needs root, apt, micromamba, iproute2, util-linux, procps, openssl and g++.
#
#   npm run testbed -- COMMAND
#
#   up                   build, and start
#   build                install what is missing, and build the Dockerfile as localhost/tidemark:dev
#   start                start an empty cluster whose nodes have the images of the last build
#   run CMD...           run CMD in the bed's network (kubectl, helm, kcat, node 24)
#   down                 stop everything; tools, images and logs stay
#   with CMD...          up, run CMD, down
#   with-debian CMD...   build the Dockerfile on Debian as localhost/tidemark:dev, and run CMD with Podman alone
#   install              only fetch the programs
#   image                build the Dockerfile again, and load it into the running nodes
#   buildah ARGS...      run buildah on the bed's own image store
#   podman ARGS...       run podman, which sees that store's images
#   podman-service       serve Docker's API at /run/podman.sock in the bed
#   load IMAGE           copy localhost/IMAGE from that store to every node
#   node-run N CMD...    run CMD on node N (ctr, nft, ip)
#   node-stop N          cut node N off, then kill it and its Pods; its disk stays
#   node-start N         start it again
#   api-freeze           suspend the API server's process
#   api-thaw             let it go on
#   etcd-backup          save a copy of etcd's data
#   etcd-restore         stop the API server, and put that copy back
#   api-start            start the API server again
#
#   TESTBED_DIR          state folder (.cache/testbed)
#   TESTBED_ID           which of several beds, which share only tools and images (1)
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
ID=${TESTBED_ID:-1}
TOOLS=$DIR/tools DEB=$DIR/tools/deb BED=$DIR/bed-$ID
STATE=$BED/cluster LOG=$BED/log
PKI=$STATE/pki HUB=10.200.0.1
VOLUMES_PER_NODE=32
BED_PATH=$TOOLS/bin:$TOOLS/conda/bin:$DEB/usr/bin:$DEB/usr/sbin:/usr/sbin:/usr/bin:/sbin:/bin

for part in processes install namespaces control-plane nodes images project-image debian-image podman; do
  source "$(dirname "$SELF")/$part.sh"
done

nodes_ready() { (($(kubectl get nodes --no-headers | grep -cw Ready) == NODES)); }

_up() {
  local n
  _control_plane
  for n in $(seq "$NODES"); do
    copy_node_images "$n"
    _node_start "$n"
  done
  volumes | kubectl create -f - >/dev/null
  wait_for 90 "the nodes" nodes_ready
  wait_for 60 "the default service account" kubectl get serviceaccount default
}

cmd_start() {
  [[ $NODES == [1-9] ]] || die "TESTBED_NODES must be 1 to 9"
  [[ -e $NODE_IMAGES.ids ]] || die "run 'build' first"
  open_namespaces
  internal _up
  trap - EXIT
  say "up with $NODES node(s)"
}

# It needs a bed's namespaces, but no Kubernetes in them.
cmd_build() (
  cmd_install
  prepare_build
  open_namespaces
  with_build_settings _build
  trap - EXIT
  stop bed
)

cmd_up() { cmd_build; cmd_start; }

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
  install | build | start | up | down | image) "cmd_$action" ;;
  run) in_bed "${@:?give a command}" ;;
  with-debian) cmd_with_debian "${@:?give a command}" ;;
  with) cmd_with "${@:?give a command}" ;;
  buildah | podman | load | node-run | node-stop | node-start) internal "_${action/-/_}" "${@:?missing argument}" ;;
  api-freeze | api-thaw | api-start | etcd-backup | etcd-restore | podman-service) internal "_${action/-/_}" ;;
  # Steps that this script starts itself inside the namespaces.
  _outer | _init | _up | _buildah | _load | _image | _build | _build_on_debian | _node_* | _api_* | _etcd_* | _podman*) "$action" "$@" ;;
  *) sed -n '2,31s/^# \?//p' "$SELF" >&2; exit 2 ;;
esac
