const KUBERNETES_NODE_MAJOR = 22;

/** Call it before importing the Kubernetes client, which fails to load on an older Node with no word of why. */
export function requireNodeForKubernetes(subject: string): void {
  if (Number.parseInt(process.versions.node, 10) >= KUBERNETES_NODE_MAJOR) return;
  throw new Error(`${subject} needs Node ${KUBERNETES_NODE_MAJOR} or later. This is ${process.version}.`);
}
