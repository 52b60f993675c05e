# shellcheck shell=bash
# Certificates, etcd, the API server, its controllers and DNS.

# certificate NAME SUBJECT [ALT_NAMES]: a key pair signed by the bed's CA
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 -subj "$2" \
    -CA "$PKI/ca.crt" -CAkey "$PKI/ca.key" -keyout "$PKI/$1.key" -out "$PKI/$1.crt" \
    -addext basicConstraints=CA:FALSE ${3:+-addext "subjectAltName=$3"} 2>>"$LOG/openssl.log"
}

# identity NAME SUBJECT [ALT_NAMES]: a certificate and a kubeconfig that uses it
identity() {
  certificate "$@"
  cat >"$STATE/$1.kubeconfig" <<END
apiVersion: v1
kind: Config
current-context: bed
contexts: [{name: bed, context: {cluster: bed, user: $1}}]
clusters: [{name: bed, cluster: {server: "https://$HUB:6443", certificate-authority: "$PKI/ca.crt"}}]
users: [{name: $1, user: {client-certificate: "$PKI/$1.crt", client-key: "$PKI/$1.key"}}]
END
}

start_etcd() {
  # Its data is in memory, where no busy disk can hold up a commit.
  spawn etcd etcd --data-dir /run/etcd --logger zap \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    --listen-peer-urls http://127.0.0.1:2380
  save_pid etcd $!
}

_api_start() {
  # etcd 3.4.16 cannot report watch progress. With WatchList on, a watch that gives no
  # resourceVersion then fails with "Too large resource version".
  # With aggregator routing, webhooks are called at their Pods' addresses, so also while node 1 is stopped.
  # OwnerReferencesPermissionEnforcement is on in OpenShift.
  spawn apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 \
    --feature-gates WatchList=false --enable-aggregator-routing \
    --audit-policy-file "$STATE/audit.yaml" --audit-log-path "$LOG/audit.log" \
    --advertise-address $HUB --service-cluster-ip-range 10.96.0.0/16 \
    --authorization-mode Node,RBAC --enable-admission-plugins NodeRestriction,OwnerReferencesPermissionEnforcement \
    --client-ca-file "$PKI/ca.crt" \
    --tls-cert-file "$PKI/apiserver.crt" --tls-private-key-file "$PKI/apiserver.key" \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$PKI/sa.key" --service-account-signing-key-file "$PKI/sa.key" \
    --kubelet-client-certificate "$PKI/admin.crt" --kubelet-client-key "$PKI/admin.key" \
    --kubelet-certificate-authority "$PKI/ca.crt" --kubelet-preferred-address-types InternalIP
  save_pid apiserver $!
  wait_for 90 "the API server" kubectl get --raw /readyz
}

_control_plane() {
  ip link add hub type bridge
  ip link set hub address 02:00:00:00:00:01 up
  ip addr add $HUB/24 dev hub

  mkdir -m 700 "$PKI"
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 30 \
    -subj /CN=testbed -keyout "$PKI/ca.key" -out "$PKI/ca.crt" 2>>"$LOG/openssl.log"
  openssl ecparam -name prime256v1 -genkey -noout -out "$PKI/sa.key"
  certificate apiserver /CN=kube-apiserver \
    "IP:$HUB,IP:10.96.0.1,DNS:kubernetes,DNS:kubernetes.default,DNS:kubernetes.default.svc,DNS:kubernetes.default.svc.cluster.local"
  identity admin /O=system:masters/CN=admin
  identity controller-manager /CN=system:kube-controller-manager
  identity scheduler /CN=system:kube-scheduler
  identity proxy /CN=system:kube-proxy

  start_etcd
  # Records what Pods ask of the API server. Kubernetes' own controllers are left out.
  cat >"$STATE/audit.yaml" <<END
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, userGroups: ["system:serviceaccounts:kube-system"]}
  - {level: Metadata, userGroups: ["system:serviceaccounts"]}
END
  _api_start
  say "API server ready"
  # Tests read through it, which costs far less than a kubectl for each look.
  spawn kubectl-proxy kubectl proxy --port 8001

  spawn controller-manager kube-controller-manager --kubeconfig "$STATE/controller-manager.kubeconfig" \
    --leader-elect=false --secure-port 0 --use-service-account-credentials --kube-api-qps 200 --kube-api-burst 400 \
    --service-account-private-key-file "$PKI/sa.key" --root-ca-file "$PKI/ca.crt" \
    --flex-volume-plugin-dir /var/lib/flexvolume
  spawn scheduler kube-scheduler --kubeconfig "$STATE/scheduler.kubeconfig" \
    --leader-elect=false --secure-port 0

  # There is no upstream resolver. Beside the cluster's names it has those that tests give to exposed listeners.
  cat >"$STATE/Corefile" <<END
.:53 {
  bind $HUB
  errors
  kubernetes cluster.local in-addr.arpa {
    kubeconfig $STATE/admin.kubeconfig bed
  }
}
gateway.test:53 node1.test:53 {
  bind $HUB
  template IN A gateway.test {
    answer "{{ .Name }} 60 IN A $HUB"
  }
  template IN A node1.test {
    answer "{{ .Name }} 60 IN A ${HUB}1"
  }
  template ANY ANY {
    rcode NOERROR
  }
}
END
  spawn coredns coredns -conf "$STATE/Corefile"
}

_api_freeze() { kill -STOP "$(pid_of apiserver)"; }
_api_thaw() { kill -CONT "$(pid_of apiserver)"; }

_etcd_backup() { ETCDCTL_API=3 etcdctl snapshot save "$STATE/etcd.db" >>"$LOG/etcd.log" 2>&1; }

# Without raising the revision, so versions go back and are given out a second time.
_etcd_restore() {
  stop apiserver
  stop etcd
  rm -rf /run/etcd
  ETCDCTL_API=3 etcdctl snapshot restore "$STATE/etcd.db" --data-dir /run/etcd >>"$LOG/etcd.log" 2>&1
  start_etcd
}
