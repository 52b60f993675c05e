#!/usr/bin/env bash
# Runs the Kubernetes tests on the image of the last `testbed.sh build`.
# They cordon nodes and stop the operator, so a bed takes one file at a time.
# The whole suite is split between two beds. With arguments, which go to vitest, there is one.
set -euo pipefail
cd "$(dirname "$0")/../.."
TESTBED=test/kubernetes/testbed/testbed.sh

# A bed has no network to fetch them by.
node_modules/.bin/node -e "import('./test/clients/monitoring/tools.ts').then((tools) => tools.prometheusProgram('prometheus'))"
node_modules/.bin/node -e "import('./test/kubernetes/support/gateway-tools.ts').then((tools) => [tools.traefikProgram(), tools.gatewayDefinitions()])"
node_modules/.bin/node -e "import('./test/kubernetes/support/prometheus-operator.ts').then((tools) => tools.prometheusDefinitions())"

# on_bed ID VITEST_ARGUMENTS...
on_bed() (
  export TESTBED_ID=$1
  shift
  $TESTBED start
  trap '$TESTBED down' EXIT
  $TESTBED run node_modules/.bin/vitest run --project kubernetes "$@"
)

if (($# > 0)); then
  on_bed 1 "$@"
  exit
fi

shards=()
for id in 1 2; do
  # Without the trap, what runs in the background would ignore Ctrl-C.
  (trap - INT; on_bed $id --shard $id/2 2>&1 | sed -u "s/^/bed $id: /") &
  shards+=($!)
done
status=0
for shard in "${shards[@]}"; do wait "$shard" || status=$?; done
exit $status
