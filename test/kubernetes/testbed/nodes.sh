# shellcheck shell=bash
# The nodes: containerd, kubelet, kube-proxy and their volumes.

_node_run() {
  local pid
  pid=$(pid_of "node$1") || die "node$1 is not running"
  shift
  nsenter -t "$pid" -m -n -p -u -i --wdns="$PWD" "$@"
}

# The link goes first, so that nobody hears the node's connections close.
_node_stop() { ip link del "node$1" 2>/dev/null || true; stop "node$1"; }

_node_start() {
  local n=$1 name=node$1 parent
  gone "$name" >/dev/null || die "$name is already running"
  rm -f "$STATE/$name/ready"
  spawn "$name" unshare --mount --net --uts --ipc --pid --fork --mount-proc bash "$SELF" _init "$name"
  parent=$!
  wait_for 10 "$name's namespaces" test -e "$STATE/$name/ready"
  save_pid "$name" "$(pgrep -P $parent)"

  ip link add "$name" type veth peer name eth0 address "02:00:00:00:00:1$n" netns "$(pid_of "$name")"
  ip link set "$name" master hub up
  ip route replace "10.244.$n.0/24" via "10.200.0.1$n"
  # Commands started with "run" reach ClusterIPs through node 1's kube-proxy.
  ((n != 1)) || ip route replace 10.96.0.0/16 via 10.200.0.11
  _node_run "$n" bash "$SELF" _node_daemons "$n"
}

_node_daemons() {
  local n=$1 name=node$1 addr=10.200.0.1$1 conf=$STATE/node$1 peer
  ip addr add "$addr/24" dev eth0
  ip link set eth0 up
  ip route add 10.96.0.0/16 dev eth0
  for peer in {1..9}; do ((peer == n)) || ip route add "10.244.$peer.0/24" via "10.200.0.1$peer"; done
  identity "$name" "/O=system:nodes/CN=system:node:$name" "IP:$addr"

  mkdir -p "$conf/cni"
  cat >"$conf/cni/bed.conflist" <<END
{"cniVersion": "1.0.0", "name": "bed", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isDefaultGateway": true, "hairpinMode": true,
  "ipam": {"type": "host-local", "subnet": "10.244.$n.0/24"}}]}
END
  cat >"$conf/containerd.toml" <<END
version = 2
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:bed"
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "$DEB/usr/lib/cni"
  conf_dir = "$conf/cni"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
  options = { BinaryName = "$TOOLS/bin/crun-no-cgroups" }
END
  cat >"$conf/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
featureGates: {KubeletInUserNamespace: true, KubeletCrashLoopBackOffMax: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
volumePluginDir: /var/lib/flexvolume
authentication: {x509: {clientCAFile: "$PKI/ca.crt"}}
tlsCertFile: "$PKI/$name.crt"
tlsPrivateKeyFile: "$PKI/$name.key"
clusterDomain: cluster.local
clusterDNS: [$HUB]
resolvConf: ""
# Images cannot be pulled again, and the disk is shared: never collect or evict for space.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi}
localStorageCapacityIsolation: false
# A container that dies is restarted after a second, however often that happens.
crashLoopBackOff: {maxContainerRestartPeriod: 1s}
END

  spawn "$name-containerd" containerd --config "$conf/containerd.toml"
  wait_for 30 "containerd on $name" test -S /run/containerd/containerd.sock
  spawn "$name-kubelet" kubelet --config "$conf/kubelet.yaml" --kubeconfig "$STATE/$name.kubeconfig" \
    --node-ip "$addr" --node-labels "topology.kubernetes.io/zone=zone-$n"
  spawn "$name-proxy" kube-proxy --kubeconfig "$STATE/proxy.kubeconfig" --proxy-mode nftables \
    --cluster-cidr 10.244.0.0/16 --oom-score-adj 0 --conntrack-max-per-core 0 \
    --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
}

# A default StorageClass and a fixed pool of local volumes. Each volume binds once.
volumes() {
  local n v
  cat <<END
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: local, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}
provisioner: kubernetes.io/no-provisioner
volumeBindingMode: WaitForFirstConsumer
END
  for n in $(seq "$NODES"); do for v in $(seq $VOLUMES_PER_NODE); do
    mkdir -p "$STATE/node$n/lib/volumes/$v"
    cat <<END
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: node$n-$v}
spec:
  storageClassName: local
  capacity: {storage: 100Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /var/lib/volumes/$v}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [
    {key: kubernetes.io/hostname, operator: In, values: [node$n]}]}]}}
END
  done; done
}
