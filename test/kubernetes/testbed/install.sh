# shellcheck shell=bash
# Fetches the programs that the bed runs. Each folder notes its packages, so a change to a list fetches it again.

CONDA_PACKAGES=(kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 kubernetes-helm
  etcd coredns crun nodejs=24)
DEBIAN_PACKAGES=(containerd containernetworking-plugins nftables iptables buildah podman conmon
  busybox-static catatonit kcat)

# provide FOLDER FETCH PACKAGES...
provide() {
  local folder=$1 fetch=$2; shift 2
  [[ -f $folder/packages && $(<"$folder/packages") == "$*" ]] && return
  rm -rf "$folder"
  "$fetch" "$@"
  echo "$*" >"$folder/packages"
  say "installed $*"
}

fetch_from_conda() {
  MAMBA_ROOT_PREFIX=$TOOLS/mamba micromamba create -y -q -p "$TOOLS/conda" -c conda-forge "$@"
  rm -rf "$TOOLS/mamba"
}

# The packages are unpacked, not installed, so none of them starts a service.
fetch_from_debian() {
  local file
  rm -rf "$TOOLS/apt"; mkdir -p "$TOOLS/apt/partial" "$DEB"
  apt-get update -qq
  apt-get install -qq -y --download-only --reinstall --no-install-recommends \
    -o Dir::Cache::archives="$TOOLS/apt" -o APT::Sandbox::User=root "$@"
  for file in "$TOOLS"/apt/*.deb; do dpkg -x "$file" "$DEB"; done
  rm -rf "$TOOLS/apt"
}

cmd_install() {
  mkdir -p "$TOOLS/bin"
  provide "$TOOLS/conda" fetch_from_conda "${CONDA_PACKAGES[@]}"
  provide "$DEB" fetch_from_debian "${DEBIAN_PACKAGES[@]}"
  printf '#!/bin/sh\nexec "%s" --cgroup-manager=disabled "$@"\n' "$TOOLS/conda/bin/crun" \
    >"$TOOLS/bin/crun-no-cgroups"
  chmod +x "$TOOLS/bin/crun-no-cgroups"
}
