# shellcheck shell=bash
# The bed's own image store, and copying from it to the nodes.

# A containerd's folder with every image unpacked. Each node starts with a copy of it.
NODE_IMAGES=$DIR/images/containerd
IMAGES=(pause:bed busybox:bed tidemark:dev tidemark:0.1.0)

_buildah() {
  mkdir -p "$DIR/images/tmp"
  echo '{"default": [{"type": "insecureAcceptAnything"}]}' >"$DIR/images/policy.json"
  # Without Debian's /etc/containers, these sub-commands must be told where a policy is.
  case ${1:-} in bud | build | from | commit | push | pull)
    set -- "$1" --signature-policy "$DIR/images/policy.json" "${@:2}" ;;
  esac
  BUILDAH_ISOLATION=chroot TMPDIR=$DIR/images/tmp \
    buildah --root "$DIR/images/store" --runroot /run/buildah --storage-driver overlay "$@"
}

export_image() { rm -f "$2"; _buildah push -q "localhost/$1" "docker-archive:$2:localhost/$1"; }

_load() {
  local image=${1#localhost/} archive=$STATE/load.$$.tar file n job imports=()
  export_image "$image" "$archive"
  for file in "$STATE"/node?.pid; do
    n=${file%.pid}
    _node_run "${n: -1}" ctr -n k8s.io images import "$archive" >/dev/null &
    imports+=($!)
  done
  for job in "${imports[@]}"; do wait "$job"; done
  rm "$archive"
}

# localhost/pause:bed holds a Pod's namespaces; localhost/busybox:bed is for quick checks
# (its wget crashes when given -T).
base_images() {
  local c
  c=$(_buildah from scratch)
  _buildah copy -q "$c" "$DEB/usr/bin/catatonit" /pause
  _buildah config --entrypoint '["/pause", "-P"]' "$c"
  _buildah commit -q --rm --timestamp 0 "$c" localhost/pause:bed >/dev/null

  c=$(_buildah from scratch)
  _buildah copy -q "$c" "$DEB/bin/busybox" /bin/busybox
  _buildah run "$c" /bin/busybox --install -s /bin
  _buildah config --env PATH=/bin --cmd /bin/sh "$c"
  _buildah commit -q --rm --timestamp 0 "$c" localhost/busybox:bed >/dev/null
}

unpack_node_images() {
  local ids image containerd
  ids=$(for image in "${IMAGES[@]}"; do _buildah images -q "localhost/$image"; done)
  [[ -e $NODE_IMAGES.ids && $(<"$NODE_IMAGES.ids") == "$ids" ]] && return
  rm -rf "$NODE_IMAGES"{,.ids}
  printf 'version = 2\ndisabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.grpc.v1.cri"]\n' \
    >"$STATE/containerd.toml"
  spawn containerd containerd --config "$STATE/containerd.toml" --root "$NODE_IMAGES"
  containerd=$!
  wait_for 30 containerd test -S /run/containerd/containerd.sock
  for image in "${IMAGES[@]}"; do
    export_image "$image" "$STATE/image.tar"
    ctr -n k8s.io images import "$STATE/image.tar" >/dev/null
  done
  rm "$STATE/image.tar"
  kill $containerd && wait $containerd
  echo "$ids" >"$NODE_IMAGES.ids"
}

# Hard links will do for all but the databases, since containerd changes no layer.
copy_node_images() {
  local copy=$STATE/node$1/lib/containerd
  mkdir -p "$(dirname "$copy")"
  cp -al "$NODE_IMAGES" "$copy"
  (cd "$NODE_IMAGES" && cp --parents --remove-destination ./*/*.db "$copy")
}
