#!/usr/bin/env bash
# Builds the Dockerfile on Debian from nothing, with only apt and npm, and runs the tests of the image alone on the result.
# It has an image store of its own, so it can run beside the test beds.
set -euo pipefail
cd "$(dirname "$0")/../.."

export TESTBED_DIR=${TESTBED_DIR:-$PWD/.cache/testbed}-debian
rm -rf "$TESTBED_DIR"
mkdir -p "$TESTBED_DIR" .cache/testbed/tools
ln -sfn "$PWD/.cache/testbed/tools" "$TESTBED_DIR/tools"
test/kubernetes/testbed/testbed.sh with-debian node_modules/.bin/vitest run --project kubernetes test/kubernetes/image.test.ts
