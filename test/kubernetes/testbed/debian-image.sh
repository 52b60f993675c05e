# shellcheck shell=bash
# Builds the project's Dockerfile as its users do, on a base that is laid out as node:24-bookworm-slim is.
#
# The build has the host's network, for apt and npm. Nothing is mounted into it, and its base has no compiler.

DEBIAN_BASE=localhost/node:24-bookworm-slim

debian_base_image() {
  local root=$DIR/images/base-root node c
  node=$(echo "$PROJECT"/node_modules/node/node_modules/node-linux-*)
  rm -rf "$root"
  # It leaves no package lists, as in Debian's own images.
  mmdebstrap --variant=minbase --aptopt='Acquire::Languages "none"' --dpkgopt=force-unsafe-io \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    bookworm "$root" http://deb.debian.org/debian
  chroot "$root" useradd --uid 1000 --user-group --shell /bin/bash --create-home node

  cp -r "$node"/{bin,include,share} "$root/usr/local"
  mkdir -p "$root/usr/local/lib/node_modules"
  cp -r "$TOOLS/conda/lib/node_modules/npm" "$root/usr/local/lib/node_modules"
  ln -s ../lib/node_modules/npm/bin/npm-cli.js "$root/usr/local/bin/npm"
  ln -s ../lib/node_modules/npm/bin/npx-cli.js "$root/usr/local/bin/npx"
  ln -s node "$root/usr/local/bin/nodejs"
  # It gives Node whatever is no command, which the Dockerfile's own entrypoint must undo.
  printf '#!/bin/sh\ncommand -v -- "$1" >/dev/null || set -- node "$@"\nexec "$@"\n' \
    | install /dev/stdin "$root/usr/local/bin/docker-entrypoint.sh"
  # What a base behind a company's mirror has too.
  cp "${NODE_EXTRA_CA_CERTS:-/etc/ssl/certs/ca-certificates.crt}" "$root/etc/mirror.crt"
  printf 'registry=%s\ncafile=/etc/mirror.crt\n' "$1" >"$root/usr/local/etc/npmrc"

  c=$(_buildah from scratch)
  _buildah copy -q "$c" "$root" /
  _buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin \
    --entrypoint '["docker-entrypoint.sh"]' --cmd node "$c"
  _buildah commit -q --rm "$c" $DEBIAN_BASE >/dev/null
  rm -rf "$root"
}

# _build_on_debian NPM_REGISTRY, in a mount namespace of its own
_build_on_debian() {
  export PATH=$BED_PATH
  mount_debian_libraries
  mkdir -p /run/buildah "$DIR/images"
  mount -t tmpfs tmpfs /run/buildah
  debian_base_image "$1"
  say "base built"
  _buildah bud --network host --build-arg BASE=$DEBIAN_BASE --tag localhost/tidemark:dev "$PROJECT"
}

cmd_with_debian() {
  local log=$DIR/debian-image.log
  cmd_install
  install_example_packages
  unshare --mount --propagation private bash "$SELF" _build_on_debian "$(npm config get registry)" >"$log" 2>&1 ||
    { tail -n 40 "$log" >&2; die "the image did not build on Debian"; }
  say "image built on Debian"
  open_namespaces
  trap cmd_down EXIT
  in_bed "$@"
}
