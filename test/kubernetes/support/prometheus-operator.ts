import { join } from 'node:path';
import { goModuleFolder } from '../../support/go-module.ts';

/** The files with the Prometheus Operator's own definitions of the two kinds that the chart makes. */
export function prometheusDefinitions(): string[] {
  const module = 'github.com/prometheus-operator/prometheus-operator@v0.92.1';
  const folder = goModuleFolder(module, 'example/prometheus-operator-crd');
  return ['podmonitors', 'prometheusrules'].map((plural) => join(folder, `monitoring.coreos.com_${plural}.yaml`));
}
