# shellcheck shell=bash
# The bed's own image store, and copying from it to the nodes.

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
  export_image pause:bed "$STATE/pause.tar"

  c=$(_buildah from scratch)
  _buildah copy -q "$c" "$DEB/bin/busybox" /bin/busybox
  _buildah run "$c" /bin/busybox --install -s /bin
  _buildah config --env PATH=/bin --cmd /bin/sh "$c"
  _buildah commit -q --rm --timestamp 0 "$c" localhost/busybox:bed >/dev/null
}
