// Which labels a real Prometheus gives to Pods, when it is handed what its Kubernetes discovery would find.
// Debian builds it without that discovery.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { eventually } from '../../support/eventually.ts';
import { Prometheus } from './prometheus.ts';
import { ROOT } from './tools.ts';

interface Pod {
  readonly namespace: string;
  readonly name: string;
  readonly labels: Readonly<Record<string, string>>;
  readonly ports: readonly string[];
}

const meta = (name: string) => `__meta_kubernetes_${name.replace(/\W/g, '_')}`;
const keep = (name: string, regex: string) => ({ action: 'keep', source_labels: [meta(name)], regex });

export function jobsInDocs() {
  const [config] = readFileSync(join(ROOT, 'docs/monitoring.md'), 'utf8').match(/^scrape_configs:[^`]*/m);
  return parse(config).scrape_configs;
}

export async function labelsByDocs(pods: readonly Pod[]): Promise<object[]> {
  return labelsOf(jobsInDocs(), pods);
}

/** In Prometheus's own spelling. */
export function relabelConfigsOf(relabelings): object[] {
  return relabelings.map(({ sourceLabels, targetLabel, ...rest }) => ({
    ...rest,
    source_labels: sourceLabels,
    target_label: targetLabel,
  }));
}

/** Each becomes a job much as the Prometheus Operator makes one. */
export function labelsByPodMonitor(monitors, pods: readonly Pod[]): Promise<object[]> {
  const jobs = monitors.map(({ metadata, spec: { selector, namespaceSelector, podMetricsEndpoints } }) => ({
    job_name: `${metadata.namespace}/${metadata.name}`,
    relabel_configs: [
      keep('namespace', namespaceSelector?.any ? '.*' : metadata.namespace),
      ...Object.entries(selector.matchLabels).map(([name, value]) => keep(`pod_label_${name}`, value as string)),
      ...(selector.matchExpressions ?? []).map(({ key }) => keep(`pod_label_${key}`, '.+')),
      keep('pod_container_port_name', podMetricsEndpoints[0].port),
      { source_labels: [meta('namespace')], target_label: 'namespace' },
      { source_labels: [meta('pod_name')], target_label: 'pod' },
      ...relabelConfigsOf(podMetricsEndpoints[0].relabelings),
    ],
  }));
  return labelsOf(jobs, pods);
}

async function labelsOf(jobs, pods: readonly Pod[]): Promise<object[]> {
  const prometheus = await Prometheus.start((ownAddress) => {
    const found = pods.flatMap(({ namespace, name, labels, ports }) =>
      ports.map((port) => ({
        targets: [ownAddress],
        labels: {
          [meta('namespace')]: namespace,
          [meta('pod_name')]: name,
          [meta('pod_container_port_name')]: port,
          ...Object.fromEntries(Object.entries(labels).map(([key, value]) => [meta(`pod_label_${key}`), value])),
        },
      })),
    );
    return jobs.map(({ job_name, relabel_configs }) => ({ job_name, relabel_configs, static_configs: found }));
  });
  return eventually(async () => {
    const { activeTargets } = await prometheus.get('targets');
    const labels = activeTargets.map((target) => target.labels).sort((a, b) => a.job.localeCompare(b.job));
    return new Set(activeTargets.map(({ scrapePool }) => scrapePool)).size === jobs.length && labels;
  });
}
