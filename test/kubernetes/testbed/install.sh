# shellcheck shell=bash
# Fetches the programs that the bed runs.

cmd_install() {
  [[ -e $TOOLS/complete ]] && return
  rm -rf "$TOOLS"; mkdir -p "$TOOLS"/{bin,apt/partial} "$DEB"
  MAMBA_ROOT_PREFIX=$TOOLS/mamba micromamba create -y -q -p "$TOOLS/conda" -c conda-forge \
    kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 kubernetes-helm \
    etcd coredns crun nodejs=24

  # Debian's packages are unpacked, not installed, so none of them starts a service.
  apt-get update -qq
  apt-get install -qq -y --download-only --reinstall --no-install-recommends \
    -o Dir::Cache::archives="$TOOLS/apt" -o APT::Sandbox::User=root \
    containerd containernetworking-plugins nftables buildah busybox-static catatonit kcat
  local file
  for file in "$TOOLS"/apt/*.deb; do dpkg -x "$file" "$DEB"; done
  rm -rf "$TOOLS/apt" "$TOOLS/mamba"

  printf '#!/bin/sh\nexec "%s" --cgroup-manager=disabled "$@"\n' "$TOOLS/conda/bin/crun" \
    >"$TOOLS/bin/crun-no-cgroups"
  chmod +x "$TOOLS"/bin/*
  touch "$TOOLS/complete"
  say installed
}
