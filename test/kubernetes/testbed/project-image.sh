# shellcheck shell=bash
# Builds the project's Dockerfile in the bed, which can reach no registry.
#
# The base stands in for node:24-slim: busybox, the project's Node 24 with its libraries, and npm.
# While a RUN step lasts it also sees the host's /usr, for the compiler, and the host's npm cache.

NODE_BINARY=$PROJECT/node_modules/node/bin/node
PREBUILDS=$DIR/images/prebuilds
EARLIER_APP=$PROJECT/test/kubernetes/testbed/earlier-app.ts
# With these, npm needs a third less CPU.
THRIFTY_NODE='NODE_OPTIONS=--max-semi-space-size=64 UV_THREADPOOL_SIZE=1'

node_base_image() {
  local root=$DIR/images/base-root c library
  rm -rf "$root"
  mkdir -p "$root"/{usr/bin,usr/lib,usr/lib64,opt/node/bin,etc,root} && mkdir -m 1777 "$root/tmp"
  ln -s usr/bin usr/lib usr/lib64 "$root"
  cp "$DEB/bin/busybox" "$root/usr/bin"
  chroot "$root" /usr/bin/busybox --install -s /usr/bin
  cp "$NODE_BINARY" "$root/opt/node/bin"
  # Node itself does without librt, but the prebuilt codecs ask for it.
  for library in $(ldd "$NODE_BINARY" | grep -o '/[^ ]*') "/lib/$(uname -m)-linux-gnu/librt.so.1"; do
    install -D "$library" "$root$library"
  done
  cp -r "$TOOLS/conda/lib/node_modules/npm" "$root/opt/node"
  printf '#!/bin/sh\n%s exec node /opt/node/npm/bin/npm-cli.js "$@"\n' "$THRIFTY_NODE" >"$root/opt/node/bin/npm"
  chmod +x "$root/opt/node/bin/npm"
  echo 'root:x:0:0::/root:/bin/sh' >"$root/etc/passwd"
  # Otherwise a base that differs only in its variables would get the cached steps of the one before.
  echo "$1" >"$root/etc/base"

  c=$(_buildah from scratch)
  _buildah copy -q "$c" "$root" /
  _buildah config --env PATH=/opt/node/bin:/usr/local/bin:/usr/bin --env npm_config_offline=true \
    --env npm_config_registry="$2" --env npm_config_zstd_napi_local_prebuilds=/prebuilds \
    --env npm_config_build_from_source=false "$c"
  _buildah commit -q --rm --timestamp 0 "$c" "$1" >/dev/null
  rm -rf "$root"
}

# node_base NPM_REGISTRY: makes the base if it is missing, and prints its name
node_base() {
  local base
  base=localhost/node:$("$NODE_BINARY" --version)-$(md5sum <<<"$1 $(declare -f node_base_image)" | cut -c1-8)
  _buildah inspect --type image "$base" >/dev/null 2>&1 || (set -e; node_base_image "$base" "$1") >&2
  echo "$base"
}

# _image NPM_CACHE NPM_REGISTRY KEEPS_LAYERS
_image() {
  local base
  base=$(node_base "$2")
  _buildah bud --layers="$3" --build-arg "BASE=$base" --tag localhost/tidemark:dev \
    -v /usr:/usr:ro -v /etc/alternatives:/etc/alternatives:ro -v "$1:/root/.npm" -v "$PREBUILDS:/prebuilds:ro" \
    "$PROJECT" >"$LOG/image.log" 2>&1 || { tail -n 40 "$LOG/image.log" >&2; die "the image did not build"; }
  say "image built"
}

# localhost/tidemark:0.1.0, for the tests of an upgrade: today's image, with that release in /app.
earlier_image() {
  local c
  c=$(_buildah from localhost/tidemark:dev)
  _buildah run --user 0 "$c" rm -r /app/dist
  _buildah copy -q "$c" "$("$NODE_BINARY" "$EARLIER_APP")" /app
  _buildah run --user 0 "$c" chmod 755 /app /app/dist/cli/main.js
  _buildah commit -q --rm --timestamp 0 "$c" localhost/tidemark:0.1.0 >/dev/null
}

# _build NPM_CACHE NPM_REGISTRY KEEPS_LAYERS
_build() {
  base_images
  _image "$@"
  earlier_image
  unpack_node_images
}

# Leaves every locked package in npm's cache.
fill_npm_cache() {
  local copy=$DIR/images/packages
  cmp -s "$PROJECT/package-lock.json" "$copy/package-lock.json.cached" && return
  mkdir -p "$copy"
  cp "$PROJECT"/package{,-lock}.json "$copy"
  env $THRIFTY_NODE npm ci --prefix "$copy" --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel error >&2
  rm -rf "$copy/node_modules"
  mv "$copy"/package-lock.json{,.cached}
}

# zstd-napi downloads its binary, or compiles for a minute. Offer it the one that the project already has.
pack_zstd_binary() {
  local package=$PROJECT/node_modules/zstd-napi name
  name=$(cd "$package" && "$NODE_BINARY" -p 'const { version, binary } = require("./package.json");
    `zstd-napi-v${version}-napi-v${binary.napi_versions.at(-1)}-linux-${process.arch}.tar.gz`')
  mkdir -p "$PREBUILDS"
  tar -czf "$PREBUILDS/$name" -C "$package" build/Release/binding.node
}

# The steps outside the bed.
prepare_build() {
  [[ -x $NODE_BINARY ]] || die "run 'npm ci' first"
  fill_npm_cache
  pack_zstd_binary
  install_example_packages
  "$NODE_BINARY" "$EARLIER_APP" >/dev/null
}

# CI builds once, so it has no use for a layer of each step.
with_build_settings() {
  internal "$1" "$(npm config get cache)" "$(npm config get registry)" "$([[ ${CI:-} ]] && echo false || echo true)"
}

cmd_image() {
  prepare_build
  with_build_settings _image
  internal _load tidemark:dev
  say "image loaded"
}
