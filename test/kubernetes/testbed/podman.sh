# shellcheck shell=bash
# Podman, for the image outside Kubernetes. It reads the bed's image store, and publishes ports in the bed's network.

configure_podman() {
  local home=$1
  mkdir -p "$home"/{bin,networks}
  # Debian would make these links as it installs the package.
  ln -sf "$DEB/usr/sbin/xtables-nft-multi" "$home/bin/iptables"
  ln -sf "$DEB/usr/sbin/xtables-nft-multi" "$home/bin/ip6tables"
  cat >"$home/containers.conf" <<END
[containers]
cgroups = "disabled"
log_driver = "k8s-file"
default_ulimits = []
[network]
network_backend = "cni"
cni_plugin_dirs = ["$DEB/usr/lib/cni"]
network_config_dir = "$home/networks"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
conmon_path = ["$DEB/usr/bin/conmon"]
runtime = "crun"
[engine.runtimes]
crun = ["$TOOLS/conda/bin/crun"]
END
  cat >"$home/storage.conf" <<END
[storage]
driver = "overlay"
graphroot = "$home/store"
runroot = "/run/podman-store"
[storage.options]
additionalimagestores = ["$DIR/images/store"]
END
}

_podman() {
  local home=$STATE/podman
  [[ -e $home/storage.conf ]] || configure_podman "$home"
  PATH=$home/bin:$PATH CONTAINERS_CONF=$home/containers.conf CONTAINERS_STORAGE_CONF=$home/storage.conf exec podman "$@"
}

# Serves Docker's API at /run/podman.sock, until the bed goes down.
_podman_service() {
  [[ -S /run/podman.sock ]] && return
  configure_podman "$STATE/podman"
  spawn podman bash "$SELF" _podman system service --time 0 unix:///run/podman.sock
  wait_for 30 "Podman's socket" test -S /run/podman.sock
}

# Runs outside the bed, which can reach no registry.
install_example_packages() {
  local example=$PROJECT/examples/testcontainers
  [[ $example/node_modules/.package-lock.json -nt $example/package-lock.json ]] && return
  npm ci --prefix "$example" --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel error >&2
}
